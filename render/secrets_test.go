package render_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-bot/slipway/render"
)

// Each VALUE becomes a random value, and each BASE64 one that is encoded.
var secretive = files{
	k: `resources:
- ../base
components:
- ../c
namePrefix: x-
secretGenerator:
- name: made
  behavior: merge
  files:
  - key=key.txt
  literals:
  - a=VALUE
  - "b=VALUE"
  envs:
  - s.env
patches:
- path: p.yaml
- target: {kind: Secret, name: db}
  patch: |
    - op: add
      path: /stringData/j
      value: VALUE
    - {op: add, path: /data/k, value: BASE64}
patchesStrategicMerge:
- |
  apiVersion: v1
  kind: Secret
  metadata: {name: db}
  stringData: {m: VALUE}
replacements:
- source: {kind: Secret, name: db, fieldPath: stringData.user}
  targets:
  - select: {name: db}
    fieldPaths: [stringData.token]
`,
	"app/key.txt":             "VALUE\nVALUE",
	"app/s.env":               "C=VALUE\nD=VALUE\n",
	"app/p.yaml":              "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  p: VALUE\n",
	"base/kustomization.yaml": "resources:\n- db.yaml\nsecretGenerator:\n- name: made\n  literals: [e=VALUE, f=VALUE]\n",
	"base/db.yaml":            "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  user: VALUE\n  token: \"VALUE\"\n  text: |\n    VALUE\n    VALUE\ndata:\n  d: BASE64\n",
	"c/kustomization.yaml":    "kind: Component\ngenerators:\n- g.yaml\n",
	"c/g.yaml":                "apiVersion: builtin\nkind: SecretGenerator\nmetadata:\n  name: plugged\nliterals:\n- g=VALUE\n- h=VALUE\n",
}

func plant(rng *rand.Rand) (f files, values []string) {
	f = files{}
	for _, name := range slices.Sorted(maps.Keys(secretive)) {
		text := secretive[name]
		for strings.Contains(text, "VALUE") || strings.Contains(text, "BASE64") {
			alphabet, value := pick(rng, []string{"qwxzjkvy", "0123456789", "QWXZqwxz0189"}), []byte("7")
			if alphabet[0] == 'q' {
				value[0] = 'q'
			}
			for range 14 {
				value = append(value, alphabet[rng.IntN(len(alphabet))])
			}
			encoded := base64.StdEncoding.EncodeToString(value)
			text = strings.Replace(strings.Replace(text, "VALUE", string(value), 1), "BASE64", encoded, 1)
			values = append(values, string(value[:6]), string(value[9:]), encoded[:8], strings.Trim(fmt.Sprintf("%d", value[:5]), "[]"))
		}
		f[name] = text
	}
	return f, values
}

func damage(rng *rand.Rand, text string) string {
	lines := strings.SplitAfter(text, "\n")
	i := rng.IntN(len(lines))
	line, at := lines[i], rng.IntN(len(lines[i])+1)
	junk := pick(rng, []string{"*", "&", "!!int ", "!!binary ", "[", "{", "}", `"`, "'", ": ", "\t", "\xff", "=", "- ", "\n", ",", "? ", "%"})
	switch rng.IntN(8) {
	case 0:
		lines[i] = ""
	case 1:
		lines[i] = line + line
	case 2:
		lines[i] = pick(rng, []string{"  " + line, strings.TrimPrefix(line, "  "), strings.TrimSpace(line)})
	case 3:
		lines[i] = strings.Replace(line, pick(rng, []string{"=", ":", ": ", "- "}), pick(rng, []string{"", " ", ","}), 1)
	case 4:
		lines[i] = strings.Replace(line, ": ", ": "+junk, 1)
	case 5:
		j := rng.IntN(len(lines))
		lines[i], lines[j] = lines[j], line
	default:
		lines[i] = line[:at] + junk + line[at:]
	}
	return strings.Join(lines, "")
}

func TestMessagesHoldNoSecretValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	intact, _ := plant(rng)
	wantParts(t, yamlOf(t, intact, render.Options{}), "x-plugged")
	failed := 0
	for range 600 {
		f, values := plant(rng)
		for range 1 + rng.IntN(2) {
			name := pick(rng, append(slices.Sorted(maps.Keys(f)), k, k, "base/db.yaml"))
			f[name] = damage(rng, f[name])
		}
		result, err := pool.Source(f.fs()).Build(t.Context(), "app", render.Options{})
		if err != nil {
			failed++
		}
		text := fmt.Sprint(err, result.Warnings)
		for _, value := range values {
			if strings.Contains(text, value) {
				t.Errorf("%q is in: %s\nfiles: %q", value, text, f)
			}
		}
	}
	if failed < 240 {
		t.Errorf("only %d builds failed", failed)
	}
}
