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

resource "google_service_account" "webhook" {
  account_id   = "webhook"
  display_name = "Runs the webhook"
}

resource "google_cloud_run_v2_service" "receiver" {
  name     = "webhook"
  location = local.region
  ingress  = "INGRESS_TRAFFIC_ALL"

  template {
    service_account = google_service_account.webhook.email

    scaling {
      max_instance_count = 3
    }

    containers {
      image = "us-docker.pkg.dev/cloudrun/container/hello"

      env {
        name  = "LOG_LEVEL"
        value = "info"
      }
    }
  }
}

# Anyone can call the service, so it must check each request's signature itself.
resource "google_cloud_run_v2_service_iam_member" "public" {
  name     = google_cloud_run_v2_service.receiver.name
  location = local.region
  role     = "roles/run.invoker"
  member   = "allUsers"
}

output "url" {
  description = "Where to send webhooks."
  value       = google_cloud_run_v2_service.receiver.uri
}
