# The functions of the built-in provider can be called only where it is required.

terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
