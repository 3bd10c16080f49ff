/** What scripts read from `cs dialog list --json`. Keys may be added; none may change. */
export interface DialogView {
  /** Of this one showing. */
  id: string;
  tab: string;
  workspace: string;
  text: string;
  /** The labels. Empty when it is no list of choices. */
  options: string[];
  /** What is said of each option, or an empty text. */
  descriptions: string[];
  /** The pane does not show all of the text, or not every option. */
  cut_off: boolean;
  tab_id: string;
}

export const CUT_OFF = 'Part of it is cut off in its pane. Go to the tab to read it all.';
export const NO_OPTIONS = 'It has no list of options. Answer it in its tab.';
