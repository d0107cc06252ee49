package record

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	kjson "sigs.k8s.io/json"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/document"
)

// The labels and keys of the record's Secrets.
const (
	secretType  = "davit/record"
	bundleLabel = "davit/bundle"
	roleLabel   = "davit/record"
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
	inline                     []byte
}

func (b blob) partName(i int) string { return fmt.Sprintf("%s.%.12s.%d", b.name, b.Digest, i) }

func secretData(secret object.Object, key string) []byte {
	data, _ := base64.StdEncoding.DecodeString(secret.Str("data", key))
	return data
}

func (s *Store) damaged(name string, cause error) error {
	return fmt.Errorf("the record in Secret '%s' of namespace %s is damaged (%w); restore that Secret from a backup, "+
		"or delete it and name the installed version with --take-ownership --from-version", name, s.Namespace, cause)
}

func (s *Store) parseBlob(secret object.Object) (blob, error) {
	b := blob{name: secret.Name(), uid: secret.UID(), resourceVersion: secret.ResourceVersion(), inline: secretData(secret, bodyKey)}
	// The number is read first and alone, because a newer format may change all the rest.
	var numbered struct{ Format int }
	if json.Unmarshal(secretData(secret, headKey), &numbered) == nil && numbered.Format > Format {
		return b, fmt.Errorf("the record in Secret '%s' of namespace %s has format %d, and this installer reads formats up to %d; use a newer installer",
			b.name, s.Namespace, numbered.Format, Format)
	}
	if json.Unmarshal(secretData(secret, headKey), &b.head) != nil || b.Format < 1 || b.Parts < 0 || b.Parts > document.MaxBytes/partSize*2 {
		return b, s.damaged(b.name, errors.New("its head cannot be read"))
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

// writeBlob writes the head last, so that a blob that is listed is whole. If b was stored
// before, it is overwritten.
func (s *Store) writeBlob(ctx context.Context, b *blob, r role, content any) error {
	var body bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	if _, err := compressor.Write(object.JSON(content)); err != nil {
		return err
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	b.Format, b.Digest, b.inline, b.Parts = Format, digest(body.Bytes()), body.Bytes(), 0
	if body.Len() > inlineLimit {
		parts := slices.Collect(slices.Chunk(b.inline, partSize))
		b.inline, b.Parts = nil, len(parts)
		err := parallel.Each(len(parts), 4, func(i int) error {
			_, err := s.put(ctx, b.partName(i), rolePart, map[string][]byte{bodyKey: parts[i]}, false)
			return err
		})
		if err != nil {
			return err
		}
	}
	written, err := s.put(ctx, b.name, r, map[string][]byte{headKey: object.JSON(b.head), bodyKey: b.inline}, b.uid != "")
	b.uid = cmp.Or(written.UID(), b.uid)
	return err
}

// put creates a Secret, or sets its keys if it exists. Only the holder of the lease calls it.
func (s *Store) put(ctx context.Context, name string, r role, data map[string][]byte, exists bool) (written object.Object, err error) {
	secret := s.Secret(name).With(string(r), "metadata", "labels", roleLabel)
	for key, value := range data {
		secret = secret.With(base64.StdEncoding.EncodeToString(value), "data", key)
	}
	ref := kube.Secrets.At(s.Namespace, name)
	if !exists {
		written, err = s.client.Create(ctx, ref, secret, kube.WriteOptions{})
	}
	if exists || kube.Code(err) == http.StatusConflict {
		written, err = s.client.Patch(ctx, ref, types.MergePatchType, object.Object{"data": secret["data"]}, kube.WriteOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("writing the record to Secret '%s': %w", name, err)
	}
	return written, nil
}

// Secret is an empty Secret of the record.
func (s *Store) Secret(name string) object.Object {
	return object.Object{"apiVersion": "v1", "kind": "Secret", "type": secretType}.
		With(name, "metadata", "name").With(s.Namespace, "metadata", "namespace").With(s.Name, "metadata", "labels", bundleLabel)
}
