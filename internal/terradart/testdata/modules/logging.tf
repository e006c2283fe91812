locals {
  severities = ["ERROR", "CRITICAL"]
  filter     = join(" OR ", [for s in local.severities : "severity=${s}"])
}

resource "google_logging_project_sink" "errors" {
  name        = "errors"
  destination = "storage.googleapis.com/logs"
  filter      = local.filter

  exclusions {
    name   = "health"
    filter = "httpRequest.requestUrl=~\"/healthz$\""
  }
}

resource "google_logging_metric" "errors" {
  name   = "errors"
  filter = google_logging_project_sink.errors.filter
}
