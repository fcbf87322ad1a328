# Muninn's Hermes profile. Copy this file and SOUL.md into the profile's folder, and add your `model` section.
# docs/transcripts.md has the steps.

mcp_servers:
  heimdall:
    # The file comes from `pantheon keys issue muninn --json`. It holds Muninn's key and nothing else.
    command: pantheon
    args: [connect, /path/to/muninn.credential.json]

# Muninn reads text that others wrote. It gets Heimdall's tools, and no terminal, files or browser.
platform_toolsets:
  api_server: [heimdall]

# What is worth keeping goes into a draft that you review, never into the profile's own memory.
memory:
  memory_enabled: false
  user_profile_enabled: false
