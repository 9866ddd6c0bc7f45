package gitsrc_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/slipway-bot/slipway/gitsrc"
)

// Read a file as it would be once the current branch is merged.
func ExampleRepo_Merge() {
	repo, err := gitsrc.Open(".")
	if err != nil {
		log.Fatal(err)
	}
	defer repo.Close()

	merged, err := repo.Merge("origin/main", "HEAD")
	if conflict, ok := errors.AsType[*gitsrc.ConflictError](err); ok {
		fmt.Println("resolve first:", conflict.Paths)
		return
	} else if err != nil {
		fmt.Println(err)
		return
	}
	data, err := merged.ReadFile("apps/web/kustomization.yaml")
	fmt.Println(string(data), err)
}
