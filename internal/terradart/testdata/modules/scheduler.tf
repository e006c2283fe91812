resource "google_pubsub_topic" "add" {
  name = "ticks"
}

resource "google_cloud_scheduler_job" "tick" {
  name     = "tick"
  region   = "europe-west1"
  schedule = "*/5 * * * *"

  pubsub_target {
    topic_name = google_pubsub_topic.add.id
    data       = base64encode("tick")
  }
}

resource "google_cloud_scheduler_job" "ping" {
  name     = "ping"
  region   = "europe-west1"
  schedule = "0 * * * *"

  http_target {
    uri     = "https://example.com/ping"
    headers = { "Content-Type" = "application/json" }
    oidc_token {
      service_account_email = "ping@example.com"
    }
  }

  lifecycle {
    replace_triggered_by = [google_pubsub_topic.add, google_cloud_scheduler_job.tick.schedule]
  }
}

resource "google_cloud_tasks_queue" "mail" {
  name     = "mail"
  location = "europe-west1"

  rate_limits {
    max_dispatches_per_second = 2.5
  }
}
