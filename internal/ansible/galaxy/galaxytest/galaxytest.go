// Package galaxytest is a small Galaxy server for tests. It gives one item to a page.
package galaxytest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type object = map[string]any

// Release is one version of a role or a collection.
type Release struct {
	Name, Version string
	Dependencies  map[string]string
	Tarball       []byte
	Checksum      string
}

// Server serves its Releases. If it has a Token, every request needs that.
type Server struct {
	URL, Token string
	Releases   []*Release
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	s, routes := &Server{}, http.NewServeMux()
	route := func(pattern string, answer func(*http.Request) object) {
		routes.HandleFunc(pattern+"{$}", func(w http.ResponseWriter, r *http.Request) {
			if body := answer(r); body == nil {
				http.NotFound(w, r)
			} else if err := json.NewEncoder(w).Encode(body); err != nil {
				t.Error(err)
			}
		})
	}
	route("/api/", func(*http.Request) object { return object{"available_versions": object{"v1": "v1/", "v3": "v3/"}} })
	route("/api/v1/roles/", s.role)
	route("/api/v1/roles/{id}/versions/", s.roleVersions)
	route("/api/v3/collections/{namespace}/{name}/", func(*http.Request) object { return object{"updated_at": "2026-01-01T00:00:00Z"} })
	route("/api/v3/collections/{namespace}/{name}/versions/", s.collectionVersions)
	route("/api/v3/collections/{namespace}/{name}/versions/{version}/", s.collectionRelease)
	routes.HandleFunc("/files/{id}/", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(s.byID(r).Tarball) // the client notices a short file
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get("Authorization"); s.Token != "" && given != "Token "+s.Token {
			http.Error(w, "rejected: "+given, http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// id counts from 1, since Ansible takes 0 for no ID.
func (s *Server) id(release *Release) int { return slices.Index(s.Releases, release) + 1 }

func (s *Server) byID(r *http.Request) *Release {
	id, _ := strconv.Atoi(r.PathValue("id")) // the server made it
	return s.Releases[id-1]
}

func (s *Server) downloadURL(release *Release) string {
	return fmt.Sprintf("%s/files/%d/%s-%s.tar.gz", s.URL, s.id(release), release.Name, release.Version)
}

func (s *Server) page(r *http.Request, name string) (release *Release, next any) {
	all := slices.DeleteFunc(slices.Clone(s.Releases), func(other *Release) bool { return other.Name != name })
	at, _ := strconv.Atoi(r.FormValue("page")) // the first has no number
	if at >= len(all) {
		return nil, nil
	} else if at+1 < len(all) {
		next = fmt.Sprintf("%s?page=%d", r.URL.Path, at+1)
	}
	return all[at], next
}

func (s *Server) role(r *http.Request) object {
	results := []object{}
	if release, _ := s.page(r, r.FormValue("owner__username")+"."+r.FormValue("name")); release != nil {
		results = append(results, object{"id": s.id(release), "github_user": "owner", "github_repo": "repo"})
	}
	return object{"results": results}
}

func (s *Server) roleVersions(r *http.Request) object {
	release, next := s.page(r, s.byID(r).Name)
	return object{"results": []object{{"name": release.Version, "download_url": s.downloadURL(release)}}, "next_link": next}
}

func (s *Server) collectionVersions(r *http.Request) object {
	release, next := s.page(r, r.PathValue("namespace")+"."+r.PathValue("name"))
	if release == nil {
		return nil
	}
	return object{"data": []object{{"version": release.Version}}, "links": object{"next": next}}
}

func (s *Server) collectionRelease(r *http.Request) object {
	namespace, name := r.PathValue("namespace"), r.PathValue("name")
	for _, release := range s.Releases {
		if release.Name == namespace+"."+name && release.Version == r.PathValue("version") {
			return object{
				"namespace": object{"name": namespace}, "collection": object{"name": name}, "version": release.Version, "href": r.URL.Path,
				"download_url": s.downloadURL(release), "artifact": object{"sha256": release.Checksum}, "metadata": object{"dependencies": release.Dependencies},
			}
		}
	}
	return nil
}

// AddRole offers a role whose meta/main.yml is meta, and whose file VERSION holds its version.
func (s *Server) AddRole(name, version, meta string) *Release {
	return s.add(&Release{Name: name, Version: version, Tarball: Tarball("repo/meta/main.yml", meta, "repo/VERSION", version)})
}

// AddCollection offers a collection with one role, hello. Dependencies are pairs of a name and a range.
func (s *Server) AddCollection(fullName, version string, dependencies ...string) *Release {
	release := &Release{Name: fullName, Version: version, Dependencies: map[string]string{}}
	for pair := range slices.Chunk(dependencies, 2) {
		release.Dependencies[pair[0]] = pair[1]
	}
	record := func(name, content string) object {
		return object{"name": name, "ftype": "file", "chksum_type": "sha256", "chksum_sha256": checksum([]byte(content))}
	}
	encode := func(data object) string {
		text, _ := json.Marshal(data) // it holds only text
		return string(text)
	}
	const path = "roles/hello/tasks/main.yml"
	tasks := "- debug: {msg: hello from " + version + "}\n"
	var records []object
	for _, dir := range []string{".", "roles", "roles/hello", "roles/hello/tasks"} {
		records = append(records, object{"name": dir, "ftype": "dir"})
	}
	files := encode(object{"files": append(records, record(path, tasks))})
	namespace, name, _ := strings.Cut(fullName, ".")
	info := object{"namespace": namespace, "name": name, "version": version, "dependencies": release.Dependencies}
	release.Tarball = Tarball("MANIFEST.json", encode(object{"collection_info": info, "file_manifest_file": record("FILES.json", files)}),
		"FILES.json", files, "roles/", "", "roles/hello/", "", "roles/hello/tasks/", "", path, tasks)
	return s.add(release)
}

func (s *Server) add(release *Release) *Release {
	release.Checksum = checksum(release.Tarball)
	s.Releases = append(s.Releases, release)
	return release
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Tarball packs pairs of a name and its content. "-> TARGET" makes a symbolic link, and "=> TARGET" a hard one.
func Tarball(pairs ...string) []byte {
	var output bytes.Buffer
	compressed := gzip.NewWriter(&output)
	packed := tar.NewWriter(compressed)
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		header, content := &tar.Header{Name: pair[0], Mode: 0o644}, pair[1]
		for prefix, kind := range map[string]byte{"-> ": tar.TypeSymlink, "=> ": tar.TypeLink} {
			if target, ok := strings.CutPrefix(content, prefix); ok {
				header.Typeflag, header.Linkname, content = kind, target, ""
			}
		}
		header.Size = int64(len(content))
		must(packed.WriteHeader(header))
		_, err := packed.Write([]byte(content))
		must(err)
	}
	must(packed.Close())
	must(compressed.Close())
	return output.Bytes()
}
