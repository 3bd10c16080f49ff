import { NoServerError, type Tmux } from './tmux.js';

/** As `serverOf`, for a server that may have no pane to ask. Undefined when none answers. */
export async function runningServer(tmux: Tmux): Promise<string | undefined> {
  try {
    return (await tmux.run(['display-message', '-p', '#{pid}@#{start_time}'])).trim();
  } catch (error) {
    if (error instanceof NoServerError) return undefined;
    throw error;
  }
}
