import type { FC } from "hono/jsx";

export const ICON_PATHS = {
  pantheon: "M3 9l9-5.5L21 9zM6 12.5v5M10 12.5v5M14 12.5v5M18 12.5v5M3 20.5h18",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 2.5h5L16 13h5",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7.5V12l3 2",
  pulse: "M3 12h4l2.5-7 5 14 2.5-7h4",
  menu: "M4 7h16M4 12h16M4 17h16",
  pause: "M9 6v12M15 6v12",
  play: "M8 5.5v13l10-6.5z",
  check: "M5 12.5l4.5 4.5L19 7.5",
} as const;

export type IconName = keyof typeof ICON_PATHS;

export const Icon: FC<{ name: IconName }> = ({ name }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={ICON_PATHS[name]} />
  </svg>
);
