locals {
  days   = 30
  labels = { team = "web" }
}

resource "google_storage_bucket" "assets" {
  name                        = "assets"
  location                    = "EU"
  storage_class               = "STANDARD"
  uniform_bucket_level_access = "true"
  labels                      = local.labels
  rpo                         = null

  versioning {
    enabled = true
  }

  cors {
    origin = ["https://example.com"]
    method = ["GET", "HEAD"]
  }

  lifecycle_rule {
    action {
      type = "Delete"
    }
    condition {
      age = local.days
    }
  }

  lifecycle_rule {
    action {
      type          = "SetStorageClass"
      storage_class = "NEARLINE"
    }
    condition {
      age = 7
    }
  }

  lifecycle {
    prevent_destroy = true
    ignore_changes  = [labels["owner"], cors]
  }
}

resource "google_storage_bucket_object" "index" {
  bucket  = google_storage_bucket.assets.name
  name    = "index.html"
  content = "<h1>${google_storage_bucket.assets.name}</h1>"
}

resource "google_storage_bucket_iam_member" "public" {
  bucket = google_storage_bucket.assets.name
  role   = "roles/storage.objectViewer"
  member = "allUsers"

  condition {
    title      = "html"
    expression = "resource.name.endsWith('.html')"
  }
}
