package differ_test

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-bot/slipway/differ"
)

// With no cluster, Diff compares the two versions. Give it the result of Connect to have the
// API server say what it would store.
func ExampleDiff() {
	secret := func(password string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "Secret",
			"metadata":   map[string]any{"namespace": "shop", "name": "db"},
			"stringData": map[string]any{"password": password},
		}}
	}
	pairs := []differ.Pair{{Before: secret("old"), After: secret("new")}}
	for _, result := range differ.Diff(context.Background(), nil, pairs, differ.Options{}) {
		if result.Err != nil {
			fmt.Println(result.Err)
		} else if result.Change != nil {
			fmt.Println(result.Change.Action)
			fmt.Print(result.Change.Diff)
		}
	}
	// Output:
	// update
	// --- base Secret shop/db
	// +++ head Secret shop/db
	// @@ -1,6 +1,6 @@
	//  apiVersion: v1
	//  data:
	// -  password: '*** (before)'
	// +  password: '*** (after)'
	//  kind: Secret
	//  metadata:
	//    name: db
}
