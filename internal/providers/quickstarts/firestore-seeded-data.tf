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

resource "google_firestore_database" "app" {
  name                    = "app"
  location_id             = local.region
  type                    = "FIRESTORE_NATIVE"
  delete_protection_state = "DELETE_PROTECTION_ENABLED"
}

resource "google_firestore_index" "plans_by_price" {
  database   = google_firestore_database.app.name
  collection = "plans"

  fields {
    field_path = "active"
    order      = "ASCENDING"
  }

  fields {
    field_path = "price"
    order      = "DESCENDING"
  }
}

resource "google_firestore_backup_schedule" "daily" {
  database  = google_firestore_database.app.name
  retention = "604800s"

  daily_recurrence {}
}

# A seed: the application may change the document later.
resource "google_firestore_document" "free_plan" {
  database    = google_firestore_database.app.name
  collection  = "plans"
  document_id = "free"
  fields = jsonencode({
    active = { booleanValue = true }
    price  = { integerValue = "0" }
  })

  lifecycle {
    ignore_changes = [fields]
  }
}
