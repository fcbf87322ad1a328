# Ody's Hermes profile. Merge it into that profile's config.yaml, beside your model settings.

mcp_servers:
  heimdall:
    # `pantheon keys issue ody --json > ody.json` writes this file, and `connect` signs each request with it.
    # For a Hermes in a container, run `pantheon dev --listen ADDRESS` and put that address in the file's url.
    command: pantheon
    args: [connect, /opt/data/ody.json]
    # Longer than the 50 seconds for which approval.status can wait.
    timeout: 120

# Every channel arrives through the API server. Hermes' own terminal, file, browser and web tools
# act outside Heimdall, with no policy, approval or audit, so Ody does not get them. Session search
# is left out because it would let one channel read another's history.
platform_toolsets:
  api_server: [mcp-heimdall, memory, todo]
