terraform {
  required_version = ">= 1.6"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = ">= 6.0"
    }
  }
}

provider "google" {
  project = var.project
  region  = "europe-west1"
}

variable "project" {
  type    = string
  default = "orders-prod"
}

variable "ack_seconds" {
  type        = number
  default     = 30
  description = "Costs $${nothing}."
}

# Declared before the topic that it needs.
resource "google_pubsub_subscription" "orders" {
  name                 = "${google_pubsub_topic.orders.name}-push"
  topic                = google_pubsub_topic.orders.name
  ack_deadline_seconds = var.ack_seconds * 2

  push_config {
    push_endpoint = "https://example.com/push?a=1&b=$2"
    attributes    = { x-goog-version = "v1" }
  }

  retry_policy {
    minimum_backoff = "10s"
  }
}

resource "google_pubsub_topic" "orders" {
  name   = "orders"
  labels = { project = var.project, tier = 1 }

  message_storage_policy {
    allowed_persistence_regions = ["europe-west1"]
  }
}

output "topic_name" {
  value = google_pubsub_topic.orders.name
}

output "both" {
  value = [google_pubsub_topic.orders.name, google_pubsub_subscription.orders.name]
}
