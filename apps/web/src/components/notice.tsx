import type { ComponentChildren } from "preact";

export const Notice = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <div class="card notice" role="alert">
    <h1>{title}</h1>
    {children}
  </div>
);

export const ReloadButton = () => (
  <button type="button" class="primary" onClick={() => location.reload()}>
    Reload the page
  </button>
);
