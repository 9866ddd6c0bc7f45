package render_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/slipway-bot/slipway/render"
)

func Example() {
	// main has called render.Worker.
	pool := render.NewPool(render.Config{})
	defer pool.Close()

	source := pool.Source(fstest.MapFS{
		"base/kustomization.yaml":    {Data: []byte("resources: [account.yaml]")},
		"base/account.yaml":          {Data: []byte("{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}")},
		"staging/kustomization.yaml": {Data: []byte("{resources: [../base], namePrefix: staging-}")},
	})
	result, err := source.Build(context.Background(), "staging", render.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	for _, object := range result.Objects {
		fmt.Println(object.GetKind(), object.GetName())
	}
	// Output: ServiceAccount staging-web
}
