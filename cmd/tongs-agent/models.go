package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/agent"
	"github.com/tongs/tongs/internal/screen"
)

const howToServe = `
The model must be able to call tools, and needs a context of 32,000 tokens or more.

Ollama (the default URL). Its own context is shorter, and it drops what does not fit:
  OLLAMA_CONTEXT_LENGTH=32768 ollama serve
  ollama pull qwen3:8b        # or gpt-oss:20b, llama3.1:8b, mistral-small
  tongs-agent --model qwen3:8b

vLLM, with --model-url http://localhost:8000/v1:
  vllm serve Qwen/Qwen3-8B --enable-auto-tool-choice --tool-call-parser hermes
  The parser is openai for gpt-oss, llama3_json for Llama 3, and mistral for Mistral.

llama.cpp, with --model-url http://localhost:8080/v1:
  llama-server --jinja -c 32768 -hf Qwen/Qwen3-8B-GGUF
`

func (c *cli) models() *cobra.Command {
	return &cobra.Command{
		Use:   "models",
		Short: "List the server's models, and show how to serve one",
		Long:  "List the server's models on standard output, and show how to serve one on standard error.",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return c.withAgent(c.warn, func(a agent.Agent) error {
				client, err := c.client(a.Host)
				if err != nil {
					return err
				}
				names, err := client.Models(cmd.Context())
				for _, name := range names {
					fmt.Fprintln(cmd.OutOrStdout(), screen.Line(c.masked(name)))
				}
				if err == nil && len(names) == 0 {
					fmt.Fprintln(cmd.ErrOrStderr(), "The server has no model yet.")
				}
				fmt.Fprint(cmd.ErrOrStderr(), howToServe)
				return err
			})
		},
	}
}
