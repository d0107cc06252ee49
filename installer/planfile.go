package installer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	kjson "sigs.k8s.io/json"

	"github.com/davit/davit/installer/internal/engine/approval"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file is the format in which a SavedPlan is kept.

// planFormat is the format of the plan files that this release writes, and the newest that it reads.
const planFormat = 2

const planNotice = "This plan may hold secrets, such as values and generated passwords. Keep it as you would keep them."

type planFile struct {
	Notice string `json:"notice"`
	Format int    `json:"format"`
	// Digest covers Plan, whatever its white space.
	Digest string          `json:"digest"`
	Plan   json.RawMessage `json:"plan"`
}

type planContent struct {
	Target  planTarget      `json:"target"`
	Request request.Request `json:"request"`
	approval.Approval
	Timeout           time.Duration `json:"timeout,omitzero"`
	RollbackOnFailure bool          `json:"rollbackOnFailure,omitzero"`
}

type planTarget struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Scope     Scope  `json:"scope,omitempty"`
	// Cluster is "" if the user could not read it. Server then stands in for it.
	Cluster string `json:"cluster,omitempty"`
	Server  string `json:"server"`
	// Installer is the digest of the bundle.
	Installer string `json:"installer"`
}

func digestOfPlan(content json.RawMessage) string { return "sha256:" + object.Digest(content) }

func newSavedPlan(content planContent) (*SavedPlan, error) {
	encoded := json.RawMessage(object.JSON(content))
	return openPlanFile(planFile{Notice: planNotice, Format: planFormat, Digest: digestOfPlan(encoded), Plan: encoded})
}

// Bytes is the content of the plan's file, which only its owner should be able to read.
func (s *SavedPlan) Bytes() []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, object.JSON(s.file), "", "  ") // it is JSON
	return append(text.Bytes(), '\n')
}

// ParsePlan reads what SavedPlan.Bytes has written.
func ParsePlan(data []byte) (*SavedPlan, error) {
	text, err := document.Text("the plan", data)
	if err != nil {
		return nil, fmt.Errorf("the plan is damaged: %w", err)
	}
	// The number is read first and alone, because a newer format may change all the rest.
	var numbered struct{ Format int }
	if json.Unmarshal([]byte(text), &numbered) == nil && numbered.Format > planFormat {
		return nil, fmt.Errorf("the plan has format %d, and this installer reads formats up to %d; use the installer that made it", numbered.Format, planFormat)
	}
	var file planFile
	if err := decodeStrictly([]byte(text), &file); err != nil {
		return nil, err
	}
	if file.Format < 1 || file.Plan == nil || file.Digest != digestOfPlan(file.Plan) {
		return nil, fmt.Errorf("the plan is damaged: its content does not match its digest; make a new one with %s", option.SavePlan)
	}
	return openPlanFile(file)
}

func openPlanFile(file planFile) (*SavedPlan, error) {
	if file.Format == 1 {
		var earlier planOfFormat1
		err := decodeStrictly(file.Plan, &earlier)
		return &SavedPlan{file: file, content: earlier.migrated()}, err
	}
	saved := &SavedPlan{file: file}
	return saved, decodeStrictly(file.Plan, &saved.content)
}

// planOfFormat1 has the fields that the current format lacks.
type planOfFormat1 struct {
	planContent
	Request struct {
		request.Request
		ValuesFromFile bool `json:"valuesFromFile"`
	} `json:"request"`
	Once object.Object `json:"generated"`
	// Renewed says nothing that the values do not.
	Renewed []object.ID `json:"renewed"`
}

// migrated asks by name for what were the defaults then, so that the plan writes what was reviewed.
func (p planOfFormat1) migrated() planContent {
	content, req := p.planContent, p.Request.Request
	req.Settings.Origins = settings.Origins{Set: req.Settings.Values, Patches: req.Settings.Patches}
	req.NoRestart, req.OnDrop = !req.Restart, request.Keep
	content.Request, content.Generated = req, generated.FromOnce(p.Once)
	return content
}

func decodeStrictly(data []byte, into any) error {
	strays, err := kjson.UnmarshalStrict(data, into)
	if err = errors.Join(append(strays, err)...); err != nil {
		return fmt.Errorf("the plan is damaged, or is not a file of %s: %w", option.SavePlan, err)
	}
	return nil
}
