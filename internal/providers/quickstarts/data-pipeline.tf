terraform {
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.0"
    }
  }
}

locals {
  project = "my-project"
  region  = "europe-west1"
}

provider "google" {
  project = local.project
}

data "google_project" "current" {}

resource "google_bigquery_dataset" "analytics" {
  dataset_id = "analytics"
  location   = local.region
}

resource "google_bigquery_table" "events" {
  dataset_id = google_bigquery_dataset.analytics.dataset_id
  table_id   = "events"
  schema     = "[{\"name\": \"data\", \"type\": \"JSON\"}]"

  time_partitioning {
    type = "DAY"
  }
}

# Pub/Sub writes as its service agent, which needs this before the subscription is made.
resource "google_bigquery_dataset_iam_member" "writer" {
  dataset_id = google_bigquery_dataset.analytics.dataset_id
  role       = "roles/bigquery.dataEditor"
  member     = "serviceAccount:service-${data.google_project.current.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
}

resource "google_pubsub_topic" "incoming" {
  name = "events"
}

resource "google_pubsub_topic" "failed" {
  name                       = "events-failed"
  message_retention_duration = "604800s"
}

resource "google_pubsub_subscription" "to_bigquery" {
  name  = "events-to-bigquery"
  topic = google_pubsub_topic.incoming.id

  bigquery_config {
    table = "${local.project}.${google_bigquery_table.events.dataset_id}.${google_bigquery_table.events.table_id}"
  }

  dead_letter_policy {
    dead_letter_topic     = google_pubsub_topic.failed.id
    max_delivery_attempts = 5
  }

  depends_on = [google_bigquery_dataset_iam_member.writer]
}

# The service agent needs these two to move a message that keeps failing.
resource "google_pubsub_topic_iam_member" "forwarder" {
  topic  = google_pubsub_topic.failed.id
  role   = "roles/pubsub.publisher"
  member = google_bigquery_dataset_iam_member.writer.member
}

resource "google_pubsub_subscription_iam_member" "acknowledger" {
  subscription = google_pubsub_subscription.to_bigquery.id
  role         = "roles/pubsub.subscriber"
  member       = google_bigquery_dataset_iam_member.writer.member
}

output "topic" {
  description = "Where to publish events."
  value       = google_pubsub_topic.incoming.id
}
