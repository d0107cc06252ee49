package object

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ClaimSize is the storage that a PersistentVolumeClaim requests.
func (o Object) ClaimSize() (resource.Quantity, error) {
	return resource.ParseQuantity(fmt.Sprint(o.Get("spec", "resources", "requests", "storage")))
}
