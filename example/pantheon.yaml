# yaml-language-server: $schema=../docs/pantheon.schema.json
schema: pantheon.deployment.v1

owner:
  id: ada
  email: ada@example.com

# To deploy, fill these in (docs/deploy.md).
environments:
  staging: {}
  production: {}
  # production: { account: "…", domain: example.com, access: { team: ada, aud: "…" } }

knowledge:
  pages:
    type: embedded
    import: notes
    # For fields that a note lacks.
    defaults: { type: Topic, classification: private, canonical_state: canonical }
  search: { type: embedded }

# To talk to Ody and approve from your phone (docs/channels.md):
# hermes: { url: "http://127.0.0.1:8642", secret: HERMES_KEY }
# signal: { url: "http://127.0.0.1:8080", account: "+15550100000", chat: true, approvals: true }

# To turn conversations into drafts, give muninn the transcripts.* tools too (docs/transcripts.md):
# transcripts: { sources: [signal], quiet_period: 30m }

# To watch a page (docs/monitors.md):
# monitors:
#   pool-hours: { source: "https://example.com/hours", schedule: "0 * * * *", enabled: true }

# For a weekly digest on Signal, and a reduced copy of the audit in Grafana (docs/audit.md):
# audit:
#   digest: weekly
#   grafana: { url: "https://logs-prod-012.grafana.net/loki/api/v1/push", user: "123456", secret: GRAFANA_TOKEN }

workloads:
  # The assistant that you talk to. A tool that is not listed here does not exist for it.
  ody:
    classifications: [general, private]
    # connectors:
    #   home: { type: mcp, url: "http://127.0.0.1:9000/mcp", secret: HOME_TOKEN }
    # Or bring in the servers that you have: pantheon tools import .mcp.json --workload ody
    tools:
      mimir.search: {}
      mimir.read: {}
      mimir.draft: { decision: ask }
      # weather.today: { connector: home, name: forecast, risk: read }
      # mail.send: { connector: home, name: send_mail, risk: high }
  # The curator. Its drafts wait in your review inbox, so they need no approval first.
  muninn:
    classifications: [general, private]
    tools:
      mimir.search: {}
      mimir.read: {}
      mimir.draft: { decision: allow }

  # The watcher. It handles text from the open web, so it sees only general notes and writes none.
  huginn:
    tools:
      mimir.search: {}
      # captures.run: {}
