import type { FC } from "hono/jsx";
import type { Link } from "../context.ts";
import { Icon } from "./icon.tsx";

/** On a phone, links with an icon are tabs and the rest open under More. */
export const Navigation: FC<{ links: Link[]; path: string; waiting: number }> = (props) => {
  const { links, path, waiting } = props;
  const current = path.startsWith("/approvals/") ? "/" : path;
  const item = ({ href, label, icon }: Link) => (
    <a href={href} aria-current={`${current}/`.startsWith(`${href}/`) ? "page" : undefined}>
      {icon && <Icon name={icon} />}
      {label}
      {href === "/" && (
        <span id="waiting" data-live aria-live="polite" aria-atomic="true">
          {waiting > 0 && [waiting, <span class="unseen"> waiting</span>]}
        </span>
      )}
    </a>
  );
  const more = links.filter(({ icon }) => !icon);
  return (
    <nav aria-label="Console" class="sections">
      {links.filter(({ icon }) => icon).map(item)}
      {more.length > 0 && (
        <>
          <button type="button" popovertarget="more">
            <Icon name="menu" />
            More
          </button>
          <div id="more" class="more" popover="auto">
            {more.map(item)}
          </div>
        </>
      )}
    </nav>
  );
};
