package record

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	kjson "sigs.k8s.io/json"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/document"
)

// The labels and keys of the record's Secrets.
const (
	secretType  = "davit/record"
	bundleLabel = "davit/bundle"
	roleLabel   = object.RecordLabel
	headKey     = "head"
	bodyKey     = "body"
)

// role is what a Secret of the record holds.
type role string

const (
	roleRevision    role = "revision"
	roleReplacement role = "replacement"
	rolePart        role = "part"
)

const (
	// inlineLimit keeps the list of all heads small, since every run reads it.
	inlineLimit = 256 << 10
	partSize    = 960 << 10
)

// head describes a blob, and for a revision sums it up.
type head struct {
	Format int `json:"format"`
	// Digest is the SHA-256 of the compressed body.
	Digest string `json:"digest"`
	// Parts is how many Secrets hold the body, or 0 if it stands beside the head.
	Parts int `json:"parts,omitempty"`
	*Summary
}

// blob is a compressed JSON document stored in one or more Secrets.
type blob struct {
	head
	name, uid, resourceVersion string
	// rawHead is the head as it is stored. While it stays the same, no other run has written the blob.
	rawHead, inline []byte
}

func (b blob) partName(i int) string { return fmt.Sprintf("%s.%.12s.%d", b.name, b.Digest, i) }

// storedAs is the blob as a Secret now holds it.
func (b blob) storedAs(secret object.Object) blob {
	b.uid, b.resourceVersion, b.rawHead = secret.UID(), secret.ResourceVersion(), secretData(secret, headKey)
	return b
}

func secretData(secret object.Object, key string) []byte {
	data, _ := base64.StdEncoding.DecodeString(secret.Str("data", key))
	return data
}

// ErrDamaged is matched by the error for a record that cannot be read as it stands.
var ErrDamaged = errors.New("damaged")

func (s *Store) damaged(name string, cause error) error {
	return fmt.Errorf("the record in Secret '%s' of namespace %s is %w (%w); restore that Secret from a backup, "+
		"or delete it and name the installed version with %s %s", name, s.Namespace, ErrDamaged, cause, option.TakeOwnership, option.FromVersion)
}

func (s *Store) parseBlob(secret object.Object) (blob, error) {
	b := blob{name: secret.Name(), inline: secretData(secret, bodyKey)}.storedAs(secret)
	// The number is read first and alone, because a newer format may change all the rest.
	var numbered struct{ Format int }
	if json.Unmarshal(b.rawHead, &numbered) == nil && numbered.Format > Format {
		return b, fmt.Errorf("the record in Secret '%s' of namespace %s has format %d, and this installer reads formats up to %d; use a newer installer",
			b.name, s.Namespace, numbered.Format, Format)
	}
	if json.Unmarshal(b.rawHead, &b.head) != nil || b.Format < 1 || b.Parts < 0 || b.Parts > document.MaxBytes/partSize*2 {
		return b, s.damaged(b.name, errors.New("its head cannot be read"))
	}
	var earlier earlierHead
	if b.Summary != nil && json.Unmarshal(b.rawHead, &earlier) == nil {
		b.Ran = append(b.Ran, earlier.runs()...)
	}
	return b, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (s *Store) readBlob(ctx context.Context, b blob, into any) error {
	parts := make([][]byte, b.Parts)
	err := parallel.Each(b.Parts, kube.InFlight, func(i int) error {
		secret, err := s.client.Get(ctx, kube.Secrets.At(s.Namespace, b.partName(i)))
		if err == nil && secret == nil {
			err = s.damaged(b.name, fmt.Errorf("its part '%s' is missing", b.partName(i)))
		}
		parts[i] = secretData(secret, bodyKey)
		return err
	})
	if err != nil {
		return err
	}
	body := slices.Concat(append(parts, b.inline)...)
	if digest(body) != b.Digest {
		return s.damaged(b.name, errors.New("its checksum does not match"))
	}
	plain, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = io.ReadAll(plain)
	}
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(body, into)
	}
	if err != nil {
		return s.damaged(b.name, err)
	}
	return nil
}

func compress(content any) []byte {
	var body bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	_, _ = compressor.Write(object.JSON(content)) // a buffer takes all
	_ = compressor.Close()
	return body.Bytes()
}

// Secrets is how many Secrets hold a stored revision.
func (r *Revision) Secrets() int { return 1 + r.stored.Parts }

// SecretsNeeded is how many Secrets it will take to store a revision.
func (r *Revision) SecretsNeeded() int {
	size := len(compress(r.Content))
	if size <= inlineLimit {
		return 1
	}
	return 1 + (size+partSize-1)/partSize
}

// writeBlob writes the head last, so that a blob that is listed is whole. If b was stored
// before, it is overwritten.
func (s *Store) writeBlob(ctx context.Context, b blob, r role, content any) (blob, error) {
	body := compress(content)
	b.Format, b.Digest, b.inline, b.Parts = Format, digest(body), body, 0
	if len(body) > inlineLimit {
		parts := slices.Collect(slices.Chunk(b.inline, partSize))
		b.inline, b.Parts = nil, len(parts)
		err := parallel.Each(len(parts), 4, func(i int) error {
			_, err := s.put(ctx, blob{name: b.partName(i)}, rolePart, map[string][]byte{bodyKey: parts[i]})
			return err
		})
		if err != nil {
			return b, err
		}
	}
	return s.put(ctx, b, r, map[string][]byte{headKey: object.JSON(b.head), bodyKey: b.inline})
}
