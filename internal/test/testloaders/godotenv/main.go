// Command godotenv loads the files that it is given, and prints its environment as JSON.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"

	"github.com/joho/godotenv"
)

func main() {
	if err := godotenv.Load(os.Args[1:]...); err != nil {
		log.Fatal(err)
	}
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	if err := json.NewEncoder(os.Stdout).Encode(env); err != nil {
		log.Fatal(err)
	}
}
