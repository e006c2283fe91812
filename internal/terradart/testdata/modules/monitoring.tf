variable "token" {
  type      = string
  sensitive = true
  default   = "only-for-tests"
}

resource "google_monitoring_notification_channel" "chat" {
  display_name = "Chat"
  type         = "slack"
  labels       = { channel_name = "#alerts" }

  sensitive_labels {
    auth_token = "xoxb-${var.token}"
  }
}

resource "google_monitoring_alert_policy" "errors" {
  display_name          = "Errors > 5%"
  combiner              = "OR"
  notification_channels = [google_monitoring_notification_channel.chat.id]

  conditions {
    display_name = "5xx"
    condition_threshold {
      filter          = "metric.type = \"run.googleapis.com/request_count\""
      comparison      = "COMPARISON_GT"
      duration        = "60s"
      threshold_value = 0.05

      aggregations {
        alignment_period   = "60s"
        per_series_aligner = "ALIGN_RATE"
      }
    }
  }

  documentation {
    content = "See $${resource.label.service_name}."
  }
}
