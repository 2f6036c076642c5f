// Package e2e tests Tongs from the outside: the built binaries as people and MCP
// clients use them, the rules for imports, and the samples in the docs.
package e2e
