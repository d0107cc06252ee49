package crd

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/davit/davit/installer/internal/model/object"
)

// MetadataProblems lists what a server refuses in the metadata of any custom resource.
func MetadataProblems(o object.Object) []string {
	var meta metav1.ObjectMeta
	unknown, err := kjson.UnmarshalStrict(object.JSON(o["metadata"]), &meta)
	if err != nil {
		return []string{fmt.Sprintf("metadata: %v", err)}
	}
	var problems []string
	for _, err := range unknown {
		problems = append(problems, fmt.Sprintf("metadata: %v", err))
	}
	for _, err := range validation.ValidateObjectMeta(&meta, meta.Namespace != "", validation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		problems = append(problems, err.Error())
	}
	return problems
}
