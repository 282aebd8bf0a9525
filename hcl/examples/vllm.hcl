# Solo agents against flat and managed teams, on your own OpenAI-compatible server:
#
#   huddle run hcl/examples/vllm.hcl --var endpoint=http://HOST:8000/v1 --var model=NAME
#
# The server must support tool calls. For vLLM, start it with
# --enable-auto-tool-choice and the --tool-call-parser that suits the model.
# The first run builds the agents' image, from debian:bookworm-slim and Debian's packages.

variable "endpoint" {
  description = "The server's address, such as http://gpu1:8000/v1."
}

variable "model" {
  description = "The name that the server lists under /v1/models."
}

variable "agents" {
  description = "Agents in each arm: a multiple of 4."
  default     = 8
}

variable "time" {
  description = "How long each team works."
  default     = "15m"
}

model "served" {
  name      = var.model
  endpoints = [var.endpoint]
  # api_key = env("VLLM_API_KEY")
}

task "bridge" {
  benchmark "topopt" {
    problem = "mbb"
    size    = [60, 20]
    volume  = 0.5
  }
}

experiment "first" {
  tasks  = ["bridge"]
  model  = "served"
  agents = var.agents
  time   = var.time

  arm "solo" {
    team_size = 1
  }

  arm "flat" {
    team_size = 4
    topology "flat" { attachments = true }
  }

  arm "managed" {
    team_size = 4
    topology "orchestrator" { attachments = true }
  }
}
