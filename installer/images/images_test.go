package images_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/davit/davit/installer/images"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// habit stands before a registry.
type habit func(w http.ResponseWriter, req *http.Request, next http.Handler)

func serve(t *testing.T, h habit, opts ...registry.Option) string {
	inner := registry.New(append(opts, registry.Logger(log.New(io.Discard, "", 0)))...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if h == nil {
			inner.ServeHTTP(w, req)
		} else {
			h(w, req, inner)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"errors": [{"code": %q}]}`, code)
}

func indexOf(architectures ...string) (index v1.ImageIndex) {
	index = empty.Index
	for _, arch := range architectures {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: must(random.Image(200<<10, 1)), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	return index
}

func publish(ref string, content remote.Taggable) string {
	check(remote.Push(must(name.ParseReference(ref)), content))
	return must(crane.Digest(ref))
}

func save(t *testing.T, opts images.SaveOptions, names ...string) string {
	file := filepath.Join(t.TempDir(), "delivery.tar")
	must(images.Save(t.Context(), file, names, opts))
	return file
}

func push(t *testing.T, file string, opts images.PushOptions) ([]images.Pushed, error) {
	archive := must(images.Open(file))
	defer archive.Close()
	return archive.Push(t.Context(), opts)
}

// deliver pushes twice, and sees that the second push finds nothing to do.
func deliver(t *testing.T, file string, opts images.PushOptions) {
	t.Helper()
	if _, err := push(t, file, opts); err != nil {
		t.Fatal(err)
	}
	for _, image := range must(push(t, file, opts)) {
		if !image.Skipped {
			t.Errorf("%s is pushed again", image.Name)
		}
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want %q", err, word)
		}
	}
}

func isWhole(ref, architecture string) bool {
	image, err := crane.Pull(ref, crane.WithPlatform(&v1.Platform{OS: "linux", Architecture: architecture}))
	return err == nil && crane.Export(image, io.Discard) == nil
}

// expiringTokens has a token service at another address, whose tokens last for a few requests.
func expiringTokens(t *testing.T) habit {
	var issued, used atomic.Int64
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"token": "%d"}`, issued.Add(1)) }))
	t.Cleanup(tokens.Close)
	var expired sync.Map
	return func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		token := req.Header.Get("Authorization")
		if req.Method == http.MethodPatch && used.Add(1) == 1 {
			expired.Store(token, true)
		}
		if _, isExpired := expired.Load(token); token == "" || isExpired {
			w.Header().Set("WWW-Authenticate", `Bearer realm="`+tokens.URL+`",service="test"`)
			refuse(w, http.StatusUnauthorized, "UNAUTHORIZED")
			return
		}
		next.ServeHTTP(w, req)
	}
}

func TestRegistriesWithHabits(t *testing.T) {
	ref := serve(t, nil) + "/shop/web:1"
	publish(ref, indexOf("amd64"))
	file := save(t, images.SaveOptions{}, ref)
	var deferred atomic.Int64
	for title, h := range map[string]habit{
		"a token that expires": expiringTokens(t),
		"busy": func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			if req.Method == http.MethodPatch && deferred.Add(1) <= 2 {
				w.Header().Set("Retry-After", "1")
				refuse(w, http.StatusTooManyRequests, "TOOMANYREQUESTS")
				return
			}
			next.ServeHTTP(w, req)
		},
		"a limit on a request": func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			if req.ContentLength > 100<<10 {
				w.WriteHeader(http.StatusRequestEntityTooLarge)
				return
			}
			next.ServeHTTP(w, req)
		},
		"odd headers": func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, req)
			maps.Copy(w.Header(), answer.Header())
			if req.UserAgent() == "davit" {
				w.Header().Del("Docker-Content-Digest")
				w.Header().Set("Content-Type", answer.Header().Get("Content-Type")+"; charset=utf-8")
			}
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w)
		},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			site := serve(t, h)
			deliver(t, file, images.PushOptions{Registry: site})
			if again := save(t, images.SaveOptions{SourceRegistry: site}, ref); !bytes.Equal(must(os.ReadFile(again)), must(os.ReadFile(file))) {
				t.Error("the image has come back changed")
			}
		})
	}
}

func TestABlobStoreAtAnotherPrivateAddressNeedsLeave(t *testing.T) {
	var store string
	host := serve(t, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.Method == http.MethodGet && strings.Contains(req.URL.Path, "/blobs/") && req.Host != store {
			http.Redirect(w, req, "http://"+store+req.URL.Path, http.StatusTemporaryRedirect)
			return
		}
		next.ServeHTTP(w, req)
	})
	store = host
	publish(host+"/web:1", indexOf("amd64"))
	ref := strings.Replace(host, "127.0.0.1", "localhost", 1) + "/web:1"
	_, err := images.Save(t.Context(), filepath.Join(t.TempDir(), "a.tar"), []string{ref}, images.SaveOptions{})
	wantError(t, err, "[Access.AllowedHosts: 127.0.0.1]")
	save(t, images.SaveOptions{Access: images.Access{AllowedHosts: []string{"127.0.0.1"}}}, ref)
}

func TestRepositoriesThatAreRefusedAreNamedBeforeAnythingIsSent(t *testing.T) {
	source := serve(t, nil)
	names := []string{source + "/shop/a:1", source + "/shop/b:1"}
	for _, ref := range names {
		publish(ref, indexOf("amd64"))
	}
	file := save(t, images.SaveOptions{}, names...)
	site := serve(t, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.Contains(req.URL.Path, "/shop/") {
			refuse(w, http.StatusNotFound, "NAME_UNKNOWN")
			return
		}
		next.ServeHTTP(w, req)
	})
	_, err := push(t, file, images.PushOptions{Registry: site + "/p", DryRun: true})
	wantError(t, err, "create them", "p/shop/a\n", "p/shop/b", "[Settings.Flatten]")
	if must(push(t, file, images.PushOptions{Registry: site + "/p", Flatten: true, DryRun: true})); isWhole(site+"/p/a:1", "amd64") {
		t.Error("a dry run has pushed")
	}
	if deliver(t, file, images.PushOptions{Registry: site + "/p", Flatten: true}); !isWhole(site+"/p/a:1", "amd64") {
		t.Error("the image is not whole")
	}
}

func TestNoImageLosesItsLastTag(t *testing.T) {
	var immutable atomic.Bool
	ref, site := serve(t, nil)+"/web:1", serve(t, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if immutable.Load() && req.Method == http.MethodPut && strings.HasSuffix(req.URL.Path, "/manifests/1") {
			refuse(w, http.StatusForbidden, "DENIED")
			return
		}
		next.ServeHTTP(w, req)
	})
	var digests []string
	for _, form := range []string{ref + "@DIGEST", ref + "@DIGEST", strings.TrimSuffix(ref, ":1") + "@DIGEST", ref} {
		digest := publish(ref, indexOf("amd64"))
		digests = append(digests, digest)
		deliver(t, save(t, images.SaveOptions{}, strings.Replace(form, "DIGEST", digest, 1)), images.PushOptions{Registry: site})
	}
	var tagged []string
	for _, tag := range must(crane.ListTags(site + "/web")) {
		tagged = append(tagged, must(crane.Digest(site+"/web:"+tag)))
	}
	if must(crane.Digest(site+"/web:1")) != digests[3] || !slices.Equal(slices.Sorted(slices.Values(tagged)), slices.Sorted(slices.Values(digests))) {
		t.Errorf("the tags hold %q, of %q", tagged, digests)
	}
	immutable.Store(true)
	deliver(t, save(t, images.SaveOptions{}, ref+"@"+publish(ref, indexOf("amd64"))), images.PushOptions{Registry: site})
	_, err := push(t, save(t, images.SaveOptions{}, ref), images.PushOptions{Registry: site})
	wantError(t, err, "immutable")
}

func TestNoTagLosesAPlatform(t *testing.T) {
	ref, site := serve(t, nil)+"/web:1", serve(t, nil)
	digest := publish(ref, indexOf("amd64", "arm64"))
	for _, platform := range []string{"linux/amd64", "linux/arm64/v8"} {
		deliver(t, save(t, images.SaveOptions{Platforms: []string{platform}}, ref), images.PushOptions{Registry: site})
	}
	if !isWhole(site+"/web:1", "amd64") || !isWhole(site+"/web:1", "arm64") {
		t.Error("a platform is lost")
	}
	deliver(t, save(t, images.SaveOptions{}, ref), images.PushOptions{Registry: site})
	deliver(t, save(t, images.SaveOptions{Platforms: []string{"linux/amd64"}}, ref), images.PushOptions{Registry: site})
	if got := must(crane.Digest(site + "/web:1")); got != digest {
		t.Errorf("the tag holds %s, want %s", got, digest)
	}
}

func TestADeltaHoldsOnlyWhatIsNew(t *testing.T) {
	source := serve(t, nil)
	base, added := must(random.Image(1<<20, 2)), must(random.Layer(1<<20, types.OCILayer))
	publish(source+"/web:1", base)
	publish(source+"/same:1", indexOf("amd64", "arm64"))
	publish(source+"/renamed:2", must(mutate.AppendLayers(base, added)))
	whole := save(t, images.SaveOptions{}, source+"/web:1", source+"/same:1")
	delta := save(t, images.SaveOptions{Since: []string{whole}}, source+"/renamed:2", source+"/same:1")
	if size, limit := must(os.Stat(delta)).Size(), must(added.Size())*101/100; size > limit {
		t.Errorf("the delta has %d bytes, more than %d", size, limit)
	}
	// This registry shares no blobs between repositories, and cannot mount them.
	var uploaded sync.Map
	site := serve(t, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		repository, digest, isBlob := strings.Cut(req.URL.Path, "/blobs/")
		if req.Method == http.MethodPut {
			uploaded.Store(repository+req.URL.Query().Get("digest"), true)
		}
		if _, has := uploaded.Load(repository + digest); isBlob && strings.HasPrefix(digest, "sha256:") && !has {
			refuse(w, http.StatusNotFound, "BLOB_UNKNOWN")
			return
		}
		next.ServeHTTP(w, req)
	})
	_, err := push(t, delta, images.PushOptions{Registry: site})
	wantError(t, err, "a delta on delivery.tar")
	deliver(t, whole, images.PushOptions{Registry: site})
	if deliver(t, delta, images.PushOptions{Registry: site}); !isWhole(site+"/renamed:2", "amd64") {
		t.Error("the image is not whole")
	}
}

func TestSignaturesAndAttestationsTravel(t *testing.T) {
	for _, hasAPI := range []bool{false, true} {
		source, site := serve(t, nil, registry.WithReferrersSupport(hasAPI)), serve(t, nil, registry.WithReferrersSupport(!hasAPI))
		index := indexOf("amd64", "arm64")
		digest := publish(source+"/web:1", index)
		signatureTag := "/web:" + strings.Replace(digest, ":", "-", 1) + ".sig"
		publish(source+signatureTag, must(random.Image(100, 1)))
		publish(site+signatureTag, must(random.Image(100, 1)))
		attestation := mutate.Subject(mutate.MediaType(must(random.Image(100, 1)), types.OCIManifestSchema1), *must(partial.Descriptor(index))).(v1.Image)
		publish(source+"/web@"+must(attestation.Digest()).String(), attestation)

		deliver(t, save(t, images.SaveOptions{}, source+"/web:1"), images.PushOptions{Registry: site})
		referrers := must(must(remote.Referrers(must(name.NewDigest(site + "/web@" + digest)))).IndexManifest()).Manifests
		if signatures := must(must(crane.Pull(site + signatureTag)).Layers()); len(referrers) != 1 || len(signatures) != 2 {
			t.Errorf("the site has %d referrers, and %d signatures with its own", len(referrers), len(signatures))
		}
		warnings := must(images.Save(t.Context(), filepath.Join(t.TempDir(), "a.tar"), []string{source + "/web:1"}, images.SaveOptions{Platforms: []string{"linux/amd64"}}))
		if len(warnings) != 1 || !strings.Contains(warnings[0], "[SaveOptions.Platforms] leaves that behind") {
			t.Errorf("the warnings are %q", warnings)
		}
	}
}

func TestAPushRestoresWhatTheRegistryHasCollected(t *testing.T) {
	source, index := serve(t, nil), indexOf("amd64", "arm64")
	digest := publish(source+"/web:1", index)
	signature := mutate.Subject(mutate.MediaType(must(random.Image(100, 1)), types.OCIManifestSchema1), *must(partial.Descriptor(index))).(v1.Image)
	publish(source+"/web@"+must(signature.Digest()).String(), signature)
	platform := must(index.IndexManifest()).Manifests[0].Digest
	whole := save(t, images.SaveOptions{}, source+"/web:1")

	for what, c := range map[string]struct {
		archive   string
		collected v1.Hash
	}{
		"a signature":                  {whole, must(signature.Digest())},
		"a platform":                   {whole, platform},
		"a platform of a pinned image": {save(t, images.SaveOptions{}, source+"/web:1@"+digest), platform},
		"the archive's only platform":  {save(t, images.SaveOptions{Platforms: []string{"linux/amd64"}}, source+"/web:1"), platform},
	} {
		site := serve(t, nil)
		collected := site + "/web@" + c.collected.String()
		deliver(t, whole, images.PushOptions{Registry: site})
		check(crane.Delete(collected))
		deliver(t, c.archive, images.PushOptions{Registry: site})
		if _, err := crane.Manifest(collected); err != nil {
			t.Errorf("%s is still missing: %v", what, err)
		}
		if tagged := must(crane.Digest(site + "/web:1")); tagged != digest {
			t.Errorf("restoring %s moved the tag to %s", what, tagged)
		}
	}

	site := serve(t, nil)
	deliver(t, whole, images.PushOptions{Registry: site})
	check(crane.Delete(site + "/web@" + platform.String()))
	_, err := push(t, save(t, images.SaveOptions{Since: []string{whole}}, source+"/web:1"), images.PushOptions{Registry: site})
	wantError(t, err, "a delta on delivery.tar")
}

// wholeIndexesOnly refuses an index that lists a missing manifest with the code that Distribution uses.
func wholeIndexesOnly(w http.ResponseWriter, req *http.Request, next http.Handler) {
	if req.Method != http.MethodPut || !types.MediaType(req.Header.Get("Content-Type")).IsIndex() {
		next.ServeHTTP(w, req)
		return
	}
	answer := httptest.NewRecorder()
	if next.ServeHTTP(answer, req); answer.Code == http.StatusNotFound {
		refuse(w, http.StatusBadRequest, "MANIFEST_BLOB_UNKNOWN")
		return
	}
	w.WriteHeader(answer.Code)
}

func TestATagMovesOnFromAnImageThatLostItsPlatforms(t *testing.T) {
	for _, platforms := range [][]string{{"amd64", "arm64"}, {"amd64"}} {
		ref, site, old := serve(t, nil)+"/web:1", serve(t, wholeIndexesOnly), indexOf("amd64", "arm64")
		publish(site+"/web:1", old)
		for _, platform := range must(old.IndexManifest()).Manifests {
			check(crane.Delete(site + "/web@" + platform.Digest.String()))
		}
		digest := publish(ref, indexOf(platforms...))
		deliver(t, save(t, images.SaveOptions{}, ref), images.PushOptions{Registry: site})
		if tagged := must(crane.Digest(site + "/web:1")); tagged != digest {
			t.Errorf("with %q the tag holds %s", platforms, tagged)
		}
	}
}

func TestAPlatformThatMayNotBeReadIsNotTakenForCollected(t *testing.T) {
	ref := serve(t, nil) + "/web:1"
	site := serve(t, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.Method == http.MethodGet && strings.Contains(req.URL.Path, "/manifests/sha256:") {
			refuse(w, http.StatusForbidden, "DENIED")
			return
		}
		next.ServeHTTP(w, req)
	})
	publish(ref, indexOf("amd64", "arm64"))
	whole := save(t, images.SaveOptions{}, ref)
	deliver(t, whole, images.PushOptions{Registry: site})
	deliver(t, save(t, images.SaveOptions{Since: []string{whole}}, ref), images.PushOptions{Registry: site})
}

func TestForeignLayersAreWarnedOf(t *testing.T) {
	ref := serve(t, nil) + "/web:1"
	publish(ref, must(mutate.AppendLayers(empty.Image, must(random.Layer(100, types.DockerForeignLayer)))))
	if warnings := must(images.Save(t.Context(), filepath.Join(t.TempDir(), "a.tar"), []string{ref}, images.SaveOptions{})); len(warnings) != 1 {
		t.Errorf("the warnings are %q", warnings)
	}
}

// frozenTags lets each tag be written once.
func frozenTags() habit {
	var written sync.Map
	return func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/manifests/") && !strings.Contains(req.URL.Path, "sha256:") {
			if _, again := written.LoadOrStore(req.URL.Path, true); again {
				refuse(w, http.StatusBadRequest, "TAG_INVALID")
				return
			}
		}
		next.ServeHTTP(w, req)
	}
}

func TestSeveralReferrersFitUnderAnImmutableTag(t *testing.T) {
	source, site, index := serve(t, nil), serve(t, frozenTags()), indexOf("amd64")
	digest := publish(source+"/web:1", index)
	for range 2 {
		attestation := mutate.Subject(mutate.MediaType(must(random.Image(100, 1)), types.OCIManifestSchema1), *must(partial.Descriptor(index))).(v1.Image)
		publish(source+"/web@"+must(attestation.Digest()).String(), attestation)
	}
	deliver(t, save(t, images.SaveOptions{}, source+"/web:1"), images.PushOptions{Registry: site})
	if referrers := must(must(remote.Referrers(must(name.NewDigest(site + "/web@" + digest)))).IndexManifest()).Manifests; len(referrers) != 2 {
		t.Errorf("the site has %d referrers", len(referrers))
	}
}

func TestWhatARegistryWithholdsIsNotTakenForMissing(t *testing.T) {
	ref := serve(t, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.HasSuffix(req.URL.Path, ".sig") {
			refuse(w, http.StatusForbidden, "DENIED")
			return
		}
		next.ServeHTTP(w, req)
	}) + "/web:1"
	site := serve(t, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		if req.Method == http.MethodGet && req.UserAgent() == "davit" && strings.Contains(req.URL.Path, "/manifests/") {
			if next.ServeHTTP(answer, req); answer.Code == http.StatusOK {
				refuse(w, http.StatusPreconditionFailed, "PROJECTPOLICYVIOLATION")
				return
			}
		}
		next.ServeHTTP(w, req)
	})
	for range 2 {
		file := filepath.Join(t.TempDir(), "a.tar")
		if warnings := must(images.Save(t.Context(), file, []string{ref + "@" + publish(ref, indexOf("amd64"))}, images.SaveOptions{})); len(warnings) == 0 {
			t.Error("no warning names the signature")
		}
		must(push(t, file, images.PushOptions{Registry: site}))
	}
	if tags := must(crane.ListTags(site + "/web")); len(tags) != 2 {
		t.Errorf("the tags are %q", tags)
	}
}

func TestTheVendorsIndexKeepsATagBesideAMergedOne(t *testing.T) {
	ref, site := serve(t, nil)+"/web:1", serve(t, nil)
	publish(ref, indexOf("amd64", "arm64"))
	deliver(t, save(t, images.SaveOptions{}, ref), images.PushOptions{Registry: site})
	digest := publish(ref, indexOf("amd64"))
	deliver(t, save(t, images.SaveOptions{}, ref), images.PushOptions{Registry: site})
	if got, err := crane.Digest(site + "/web:1-" + digest[len("sha256:"):][:12]); got != digest {
		t.Errorf("the spare tag holds %q: %v", got, err)
	}
}

func TestADamagedIndexIsNoticed(t *testing.T) {
	source := serve(t, nil)
	publish(source+"/same:1", indexOf("amd64"))
	digest := publish(source+"/web:1.0", indexOf("amd64"))
	whole := save(t, images.SaveOptions{}, source+"/same:1")
	delta := must(os.ReadFile(save(t, images.SaveOptions{Since: []string{whole}}, source+"/same:1", source+"/web:1.0")))
	for from, to := range map[string]string{"web:1.0": "web:1.1", digest: "sha256:" + strings.Repeat("0", 64)} {
		file := filepath.Join(t.TempDir(), "a.tar")
		check(os.WriteFile(file, bytes.Replace(delta, []byte(from), []byte(to), 1), 0o600))
		archive, err := images.Open(file)
		if err == nil {
			defer archive.Close()
			err = archive.Verify(t.Context())
		}
		wantError(t, err, "is damaged")
	}
}

func TestAnArchiveDescribesItsImages(t *testing.T) {
	ref := serve(t, nil) + "/shop/web:1"
	digest := publish(ref, indexOf("amd64", "arm64"))
	archive := must(images.Open(save(t, images.SaveOptions{}, ref)))
	defer archive.Close()
	held := must(archive.Images())
	if len(held) != 1 {
		t.Fatalf("it holds %v", held)
	}
	got := held[0]
	if got.Name != ref || got.Digest != digest || strings.Join(got.Platforms, " ") != "linux/amd64 linux/arm64" {
		t.Errorf("got %+v", got)
	}
	if got.Size < 400<<10 || got.Partial {
		t.Errorf("it holds two whole layers of 200 KiB, and says %+v", got)
	}
}
