package render

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
)

// withAllMissing makes the error of a render name every required value that is missing, and not just the first.
func (s *Source) withAllMissing(ctx context.Context, parts []Part, req Request, err error) error {
	fault, isOfBundle := errors.AsType[*document.Error](err)
	if !isOfBundle || req.Lenient || ctx.Err() != nil || strings.Contains(fault.Message, "the limit") {
		return err
	}
	req.Lenient, req.missing = true, &values.Missing{}
	_, _ = s.runParts(ctx, parts, req) // it notes what it finds as far as it gets
	if req.missing.Len() == 0 {
		return err
	}
	return english.Reworded(err, fmt.Sprintf("%v\nIn all it lacks %s. Fill in this file, and give it with %s:\n\n%s", err, english.Count(req.missing.Len(), "required value"), option.ValueFiles, req.missing.File()))
}
