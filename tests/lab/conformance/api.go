package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// server is one of the lab's API servers.
type server struct {
	port   int
	client *http.Client
}

// refusal is an answer other than success.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return fmt.Sprintf("%d: %s", r.status, r.message) }

// isVerdict tells a schema's or a webhook's refusal from trouble with the server.
func (r *refusal) isVerdict() bool {
	return r.status == 400 || r.status == 403 || r.status == 422
}

func connect(port int) *server {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(read(inRun("ca.crt")))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	return &server{port, &http.Client{Transport: transport, Timeout: time.Minute}}
}

func (s *server) kubeconfig() string { return inRun(fmt.Sprintf("admin-%d.kubeconfig", s.port)) }

func (s *server) callAs(token, method, path string, body object) (object, *refusal) {
	url := fmt.Sprintf("https://127.0.0.1:%d%s", s.port, path)
	request := must(http.NewRequest(method, url, bytes.NewReader(must(json.Marshal(body)))))
	if body == nil {
		request = must(http.NewRequest(method, url, nil))
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	if method == "PATCH" {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response := must(s.client.Do(request))
	defer response.Body.Close()
	raw := must(io.ReadAll(response.Body))
	var answer object
	if json.Unmarshal(raw, &answer) != nil || response.StatusCode >= 300 {
		return nil, &refusal{response.StatusCode, fmt.Sprint(method, " ", path, ": ", or(text(answer, "message"), string(raw)))}
	}
	return answer, nil
}

// call tries again while a webhook is out of reach, or the server does not know a new CRD yet.
func (s *server) call(method, path string, body object) (answer object, refused *refusal) {
	for range 40 {
		answer, refused = s.callAs("lab-admin", method, path, body)
		if refused == nil || refused.status < 429 && (refused.status != 404 || method != "POST") {
			break
		}
		time.Sleep(250 * time.Millisecond)
	}
	return answer, refused
}

func (s *server) do(method, path string, body object) object {
	answer, refused := s.call(method, path, body)
	if refused != nil {
		panic(refused)
	}
	return answer
}

func plural(kind string) string {
	lower := strings.ToLower(kind)
	switch {
	case strings.HasSuffix(lower, "ss"):
		return lower + "es"
	case strings.HasSuffix(lower, "y"):
		return strings.TrimSuffix(lower, "y") + "ies"
	}
	return strings.TrimSuffix(lower, "s") + "s"
}

func collection(apiVersion, kind, namespace string) string {
	path := "/apis/" + apiVersion
	if apiVersion == "v1" {
		path = "/api/v1"
	}
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + plural(kind)
}

func collectionOf(o object) string {
	return collection(text(o, "apiVersion"), text(o, "kind"), text(o, "metadata.namespace"))
}

func pathOf(o object) string { return collectionOf(o) + "/" + name(o) }

// As kubectl does.
const strictly = "?fieldValidation=Strict"

func (s *server) create(o object) object { return s.do("POST", collectionOf(o)+strictly, o) }

// ensure creates it unless it is there.
func (s *server) ensure(o object) {
	if _, refused := s.call("POST", collectionOf(o), o); refused != nil && refused.status != 409 {
		panic(refused)
	}
}

func (s *server) patch(o, change object) object { return s.do("PATCH", pathOf(o)+strictly, change) }

// get gives nil for what does not exist.
func (s *server) get(apiVersion, kind, namespace, name string) object {
	answer, refused := s.call("GET", collection(apiVersion, kind, namespace)+"/"+name, nil)
	if refused != nil && refused.status != 404 {
		panic(refused)
	}
	return answer
}

func (s *server) list(apiVersion, kind, namespace string) []object {
	all := objects(s.do("GET", collection(apiVersion, kind, namespace), nil), "items")
	for _, one := range all {
		one["apiVersion"], one["kind"] = apiVersion, kind
	}
	return all
}

func (s *server) addNamespace(namespace string) {
	s.ensure(newObject("v1", "Namespace", "", namespace))
}

// addSecret makes one that belongs to a cluster, as its user would.
func (s *server) addSecret(namespace, cluster, suffix string, data map[string][]byte) {
	secret := newObject("v1", "Secret", namespace, cluster+"-"+suffix)
	set(secret, "metadata.labels", object{clusterLabel: cluster})
	if suffix == "apiserver-etcd-client" {
		// clusterctl finds the others by their names.
		set(secret, "metadata.labels", object{clusterLabel: cluster, "clusterctl.cluster.x-k8s.io/move": ""})
	}
	secret["data"] = data
	s.ensure(secret)
}

// secretValue gives nil if there is no such Secret or key.
func (s *server) secretValue(namespace, name, key string) []byte {
	data, _ := at(s.get("v1", "Secret", namespace, name), "data").(object)
	if encoded, found := data[key].(string); found {
		return must(base64.StdEncoding.DecodeString(encoded))
	}
	return nil
}
