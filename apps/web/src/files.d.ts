declare module "*.css";
declare module "*.svg" {
  /** Relative to the script that imports it. */
  const path: string;
  export default path;
}
