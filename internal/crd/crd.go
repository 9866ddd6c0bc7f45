// Package crd checks an object against a CustomResourceDefinition that no server has yet.
package crd

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
)

// Schema returns the schema that definition gives a version, or nil if it does not serve it.
func Schema(definition *unstructured.Unstructured, version string) object.Fields {
	schema, _ := object.ParsePath("schema.openAPIV3Schema").Get(served(definition, version)).(object.Fields)
	return schema
}

// StoresStatus reports whether definition gives a version no status subresource.
func StoresStatus(definition *unstructured.Unstructured, version string) bool {
	return object.ParsePath("subresources.status").Get(served(definition, version)) == nil
}

func served(definition *unstructured.Unstructured, version string) object.Fields {
	if definition == nil {
		return nil
	}
	versions, _ := object.ParsePath("spec.versions").Get(definition.Object).([]any)
	for _, entry := range versions {
		if entry, _ := entry.(object.Fields); entry["name"] == version && entry["served"] == true {
			return entry
		}
	}
	return nil
}

// Validate checks o's metadata, fields, types and bounds. It does not run CEL rules.
func Validate(definition, o *unstructured.Unstructured) error {
	_, namespaced := kube.Defines(definition)
	if namespaced && o.GetNamespace() == "" {
		return kube.ErrNoNamespace
	}
	source := Schema(definition, o.GroupVersionKind().Version)
	if source == nil {
		return fmt.Errorf("%s does not serve the version %s", object.Of(definition), o.GroupVersionKind().Version)
	}
	var schema spec.Schema
	text, err := json.Marshal(source)
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		return fmt.Errorf("read the schema in %s: %w", object.Of(definition), err)
	}
	o = o.DeepCopy()
	faults := complete("", o.Object, &schema, true)
	for _, fault := range validation.ValidateObjectMetaAccessor(o, namespaced, validation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		faults = append(faults, fault.Error())
	}
	for _, fault := range validate.NewSchemaValidator(&schema, nil, "", strfmt.Default).Validate(o.Object).Errors {
		faults = append(faults, strings.Replace(fault.Error(), " in body", "", 1))
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return errors.New(strings.Join(faults, "; "))
}

// complete drops nulls and fills in defaults as a server would, and lists the undeclared fields.
func complete(path string, value any, schema *spec.Schema, resource bool) (faults []string) {
	if items, ok := value.([]any); ok && schema.Items != nil && schema.Items.Schema != nil {
		for i, item := range items {
			faults = append(faults, complete(fmt.Sprintf("%s[%d]", path, i), item, schema.Items.Schema, false)...)
		}
	}
	fields, ok := value.(object.Fields)
	if !ok {
		return faults
	}
	maps.DeleteFunc(fields, func(name string, value any) bool { return value == nil && !schema.Properties[name].Nullable })
	for name, property := range schema.Properties {
		if _, set := fields[name]; !set && property.Default != nil {
			fields[name] = property.Default
		}
	}
	open, _ := schema.Extensions.GetBool("x-kubernetes-preserve-unknown-fields")
	embedded, _ := schema.Extensions.GetBool("x-kubernetes-embedded-resource")
	for name, child := range fields {
		below := strings.TrimPrefix(path+"."+name, ".")
		property, declared := schema.Properties[name]
		switch others := schema.AdditionalProperties; {
		case (resource || embedded) && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name):
		case declared:
			faults = append(faults, complete(below, child, &property, false)...)
		case others != nil && others.Schema != nil:
			faults = append(faults, complete(below, child, others.Schema, false)...)
		case !open && (others == nil || !others.Allows):
			faults = append(faults, below+": field not declared in schema")
		}
	}
	return faults
}
