// The server writes every time on a page in the zone that this cookie names.

import { refresh } from "./live.js";

const cookie = `remit_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;

if (!document.cookie.split("; ").includes(cookie)) {
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (document.querySelector("main time")) refresh();
}
