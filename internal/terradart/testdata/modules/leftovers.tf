terraform {
  required_providers {
    random = {
      source = "hashicorp/random"
    }
  }
}

provider "google" {
  default_labels = { managed = "yes" }
}

provider "google" {
  alias  = "us"
  region = "us-central1"
}

resource "random_id" "suffix" {
  byte_length = 2
}

resource "google_pubsub_topic" "named" {
  name = "events-${random_id.suffix.hex}"
}

resource "google_pubsub_topic" "us" {
  provider = google.us
  name     = "events-us"
}

resource "google_storage_bucket" "rules" {
  name     = "rules"
  location = "EU"

  dynamic "cors" {
    for_each = ["a", "b"]
    content {
      origin = [cors.value]
    }
  }
}
