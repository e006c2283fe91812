terraform {
  required_providers {
    random = { source = "hashicorp/random", version = "~> 3.0" }
    local  = { source = "hashicorp/local", version = ">= 2.5" }
  }
}

provider "random" {}

variable "bytes" {
  type    = number
  default = 3
}

variable "teams" {
  type    = list(object({ name = string, size = optional(number, 2) }))
  default = [{ name = "a" }, { name = "b", size = 5 }]
}

variable "nothing" {
  type    = string
  default = null
}

locals {
  prefix = "app"
  width  = 4
  sizes  = var.teams[*].size
}

resource "random_id" "base" {
  byte_length = var.bytes
  prefix      = "${local.prefix}_"
  keepers     = { absent = var.nothing, none = null, big = 12345678901234567890, third = 1 / 3 }
}

resource "random_id" "shard" {
  count       = 3
  byte_length = count.index + local.width
  prefix      = "${random_id.base.hex}-${count.index}"
  depends_on  = [random_integer.port]

  lifecycle {
    create_before_destroy = true
    replace_triggered_by  = [random_id.base.hex]
  }
}

resource "random_integer" "port" {
  for_each = { web = { low = 1024, seed = null }, "db/main" = { low = -5, seed = "x" } }
  min      = each.value.low
  max      = sum(local.sizes) - each.value.low + 9007199254740993
  seed     = try(each.value.missing, each.value.seed)
}

resource "random_password" "admin" {
  length  = local.width
  special = var.bytes > 2 ? false : true
}

resource "random_shuffle" "all" {
  input = concat(random_id.shard.*.hex, [for count, each in random_integer.port : "${count}=${each.result}"], [random_id.shard.*.id[1]])
}

resource "local_file" "report" {
  filename        = "${path.module}/written/report.txt"
  file_permission = "0644"
  content         = <<-EOT
    Ports: $${not_this} %%{nor_this} $5 100%
      %{for name, port in random_integer.port~}
      ${name}: ${port.result}%{if port.min < 0} (low)%{endif}
      %{endfor~}
    ${random_pet.stays.id} ${module.child.id} ${data.local_command.echo.stdout}
  EOT
}

resource "local_sensitive_file" "password" {
  filename = "written/password"
  content  = "admin:${random_password.admin.result}"
}

resource "local_sensitive_file" "stays_secret" {
  filename = "written/secret"
  content  = "hunter2"
}

data "local_command" "echo" {
  command   = "/bin/echo"
  arguments = [random_id.shard[2].hex]
}

resource "random_pet" "stays" {
  prefix = random_id.stays_counted[0].hex
}

resource "random_id" "stays_counted" {
  count       = 1
  byte_length = 1
}

resource "random_id" "stays_computed" {
  count       = var.bytes
  byte_length = 1
}

module "child" {
  source   = "./child"
  settings = { id = random_id.base.id, none = null, list = [1, "$${two}", true] }
}

output "base" {
  value = random_id.base.hex
}

output "byte_length" {
  value = random_id.shard[1].byte_length
}

output "password" {
  value     = random_password.admin.result
  sensitive = true
}
