/** A real browser, with nothing between it and its pages that would change how they live and die. */
export interface Browser extends AsyncDisposable {
  /** Opens a loaded, visible page, in a window and a process of its own. */
  open(url: string): Promise<Page>;
  /** Signals the main process only. */
  signal(signal: NodeJS.Signals): void;
  /** Signals every process of the browser. SIGSTOP and SIGCONT stand in for sleep. */
  signalTree(signal: NodeJS.Signals): void;
}

export interface Page {
  /** The expression's value, awaited, as JSON carries it. */
  evaluate<T = unknown>(expression: string): Promise<T>;
  /** `reload`, `navigate` and `back` resolve once the next page has loaded. */
  reload(): Promise<void>;
  navigate(url: string): Promise<void>;
  back(): Promise<void>;
  /** Puts another tab in front of this one. */
  hide(): Promise<void>;
  /** Selects the tab, which also resumes a frozen one and reloads a discarded one. */
  show(): Promise<void>;
  /** Starts a busy loop on the main thread, and does not wait for its end. */
  block(ms: number): Promise<void>;
  close(): Promise<void>;
  /** Ends the page's process. */
  crash(): Promise<void>;
  /** Hides and freezes the page. Rejects in Firefox, which never freezes one. */
  freeze(): Promise<void>;
  /** Hides the page and unloads it, as the browser does to save memory. */
  discard(): Promise<void>;
}
