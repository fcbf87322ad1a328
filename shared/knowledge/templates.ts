import type { PageType } from "./conventions.ts";
import type { PageContent } from "./page.ts";

const SECTIONS: Record<PageType, Record<string, string>> = {
  Project: {
    Outcome: "What will be true when this is done, and by when.",
    Status: "Where it stands, with a date.",
    "Next steps": "Who does what next.",
  },
  Area: {
    Standard: "What keeping this in good order means.",
    Routines: "What is done, and how often.",
    "Current state": "What holds today.",
  },
  "Person/Organisation": {
    "Who they are": "How you know them, and what they do.",
    Contact: "How they prefer to be reached.",
    History: "What you have agreed or done together.",
  },
  Topic: {
    Summary: "What you know, in a few sentences.",
    Details: "The facts, each with its source.",
    "Open questions": "What you do not know yet.",
  },
  Decision: {
    Decision: "What was decided, when, and by whom.",
    Reasons: "Why, and which other options were weighed.",
    "Revisit when": "What would change it.",
  },
  Source: {
    Origin: "The meeting, message, conversation or capture, with its date.",
    "What it says": "Its claims, kept apart from your own view.",
  },
  Procedure: {
    "When to use it": "The occasion, and what must be at hand.",
    Steps: "One action for each step.",
    Check: "How you know that it worked.",
  },
};

/** It is a private candidate, so a page that is copied and left unfinished is never searched. */
export function templateOf(type: PageType): PageContent {
  return {
    title: `New ${type.toLowerCase()}`,
    markdown: Object.entries(SECTIONS[type])
      .map(([heading, prompt]) => `## ${heading}\n\n${prompt}`)
      .join("\n\n"),
    metadata: { type, classification: "private", canonical_state: "candidate", review_state: "unreviewed" },
  };
}
