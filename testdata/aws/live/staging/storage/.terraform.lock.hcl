# This file is maintained automatically by "tofu init".
# Manual edits may be lost in future updates.

provider "registry.opentofu.org/hashicorp/aws" {
  version     = "6.46.0"
  constraints = "~> 6.46"
  hashes = [
    "h1:klwmTRBWeBeTH1OGoiplNiRfz7zdQfTJUxxv4JTmsyA=",
  ]
}
