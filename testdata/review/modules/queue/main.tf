variable "name" {
  type = string
}

variable "retention_days" {
  type    = number
  default = 4
}

resource "terraform_data" "queue" {
  input = {
    name           = var.name
    retention_days = var.retention_days
    tags           = { Team = "platform" }
  }
}
