/** To the Worker, the browser's script is text. */
declare const text: string;
export default text;
