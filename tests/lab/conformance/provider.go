package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"time"
)

// machines is what the stand-in provider does in place of making VMs.
type machines interface {
	// boot gives the provider ID. `owner` is a Machine or a MachinePool.
	boot(owner object, userdata string) string
	destroy(providerID string)
}

// provider is an infrastructure provider for the kinds LabCluster, LabMachine and LabMachinePool.
type provider struct {
	*management
	machines machines
	// Provider IDs by the paths of their objects.
	booted map[string]string
	// The userdata that each owner booted from, by its namespace and name.
	userdata sync.Map
	stopped  chan chan struct{}
}

var provisioned = object{"status": object{"ready": true, "initialization": object{"provisioned": true}}}

func provide(m *management, machines machines) *provider {
	p := &provider{management: m, machines: machines, booted: map[string]string{}, stopped: make(chan chan struct{})}
	go func() {
		for {
			select {
			case done := <-p.stopped:
				close(done)
				return
			case <-time.After(time.Second):
				p.reconcile()
			}
		}
	}()
	return p
}

func (p *provider) stop() {
	done := make(chan struct{})
	p.stopped <- done
	<-done
}

// An object may go at any moment, so a failed write is left to the next round.
func (p *provider) reconcile() {
	for _, cluster := range p.all("LabCluster", "") {
		if at(cluster, "status.ready") != true {
			p.call("PATCH", pathOf(cluster)+"/status", provisioned)
		}
	}
	present := map[string]bool{}
	for _, machine := range append(p.all("LabMachine", ""), p.all("LabMachinePool", "")...) {
		present[pathOf(machine)] = true
		if at(machine, "status.ready") != true {
			p.provision(machine)
		}
	}
	for path, id := range p.booted {
		if !present[path] {
			p.machines.destroy(id)
			delete(p.booted, path)
		}
	}
}

func (p *provider) provision(machine object) {
	namespace, kind := text(machine, "metadata.namespace"), strings.TrimPrefix(text(machine, "kind"), "Lab")
	// A move carries the spec over, and not the status.
	id := or(p.booted[pathOf(machine)], text(machine, "spec.providerID"))
	for _, reference := range objects(machine, "metadata.ownerReferences") {
		if id != "" || reference["kind"] != kind {
			continue
		}
		owner := p.one(kind, namespace, text(reference, "name"))
		if secret := text(machineSpec(owner), "bootstrap.dataSecretName"); secret != "" {
			userdata := string(p.secretValue(namespace, secret, "value"))
			p.userdata.Store(namespace+"/"+name(owner), userdata)
			id = p.machines.boot(owner, userdata)
		}
	}
	if id == "" {
		return
	}
	p.booted[pathOf(machine)] = id
	if _, refused := p.call("PATCH", pathOf(machine), object{"spec": object{"providerID": id, "providerIDList": []string{id}}}); refused == nil {
		p.call("PATCH", pathOf(machine)+"/status", object{"status": object{"replicas": 1}})
		p.call("PATCH", pathOf(machine)+"/status", provisioned)
	}
}

func machineSpec(owner object) any {
	if owner["kind"] == "Machine" {
		return owner["spec"]
	}
	return at(owner, "spec.template.spec")
}

// pretence is one API server that stands for every workload cluster. Nothing runs: a machine is a Node and some Pods.
type pretence struct {
	*server
	management *management
	// The clusters that have had an init.
	initialized sync.Map
	// For each cluster that waits for its init, what opens the way here.
	gates sync.Map
}

var (
	staticPods = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	joinToken  = regexp.MustCompile(`token(?:: |%3A%20)"?([a-z0-9]{6}\.[a-z0-9]{16})`)
)

func pretend(m *management) *pretence {
	workload := &pretence{server: connect(workloadPort), management: m}
	settings := newObject("v1", "ConfigMap", "kube-system", "kubeadm-config")
	settings["data"] = object{"ClusterConfiguration": "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"}
	workload.ensure(settings)
	return workload
}

// host gives a running cluster the way here, and the Secrets of an external etcd if it has one.
func (w *pretence) host(namespace, cluster string, hasExternalEtcd bool) {
	w.hostAt(fmt.Sprint("127.0.0.1:", workloadPort), namespace, cluster, hasExternalEtcd)
}

// hostNew is for a cluster that must get no answer before its init, or its control plane would think that done.
func (w *pretence) hostNew(namespace, cluster string, hasExternalEtcd bool) {
	listener, gate := must(net.Listen("tcp", "127.0.0.1:0")), make(chan struct{})
	w.gates.Store(namespace+"/"+cluster, gate)
	pass := func(to, from net.Conn) {
		io.Copy(to, from)
		to.Close()
	}
	go func() {
		<-gate
		for {
			client, server := must(listener.Accept()), must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", workloadPort)))
			go pass(client, server)
			go pass(server, client)
		}
	}()
	w.hostAt(listener.Addr().String(), namespace, cluster, hasExternalEtcd)
}

func (w *pretence) hostAt(address, namespace, cluster string, hasExternalEtcd bool) {
	kubeconfig := strings.ReplaceAll(string(read(w.kubeconfig())), fmt.Sprint("127.0.0.1:", workloadPort), address)
	w.management.addNamespace(namespace)
	w.management.addSecret(namespace, cluster, "kubeconfig", map[string][]byte{"value": []byte(kubeconfig)})
	if hasExternalEtcd {
		w.management.addSecret(namespace, cluster, "etcd", pair("ca"))
		w.management.addSecret(namespace, cluster, "apiserver-etcd-client", pair("tls"))
	}
}

func pair(stem string) map[string][]byte {
	return map[string][]byte{"tls.crt": read(inRun(stem + ".crt")), "tls.key": read(inRun(stem + ".key"))}
}

var accountKey = sync.OnceValue(func() map[string][]byte {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return map[string][]byte{
		"tls.crt": pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(&key.PublicKey))}),
		"tls.key": pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))}),
	}
})

// supplyKeys spares the controllers the making of four RSA keys, and gives two clusters the same ones.
func (m *management) supplyKeys(namespace, cluster string) {
	for _, suffix := range []string{"ca", "etcd", "proxy"} {
		m.addSecret(namespace, cluster, suffix, pair("ca"))
	}
	m.addSecret(namespace, cluster, "sa", accountKey())
}

// boot fails where a node would: at a second init, or at a token that the cluster does not take.
func (w *pretence) boot(owner object, userdata string) string {
	namespace := text(owner, "metadata.namespace")
	if strings.Contains(userdata, "kubeadm init --config") || strings.Contains(userdata, "kubeadm%20init%20--config") {
		cluster := namespace + "/" + text(owner, "spec.clusterName")
		if first, isSecond := w.initialized.LoadOrStore(cluster, name(owner)); isSecond {
			disagree("%s/%s runs kubeadm init, as %s did", namespace, name(owner), first)
		} else if gate, waits := w.gates.Load(cluster); waits {
			close(gate.(chan struct{}))
		}
	} else if token := joinToken.FindStringSubmatch(userdata); token != nil {
		await(10*time.Second, func() string {
			_, refused := w.callAs(token[1], "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", object{})
			return unless(refused == nil, "the cluster to take the token of "+name(owner))
		})
	} else if strings.Contains(userdata, "#cloud-config") {
		disagree("%s/%s has neither an init nor a token", namespace, name(owner))
	}

	host := namespace + "-" + name(owner)
	node := newObject("v1", "Node", "", host)
	node["spec"] = object{"providerID": "lab://" + host}
	ready := []object{{"type": "Ready", "status": "True"}}
	healthy := ready
	for _, kind := range []string{"MemoryPressure", "DiskPressure", "PIDPressure"} {
		healthy = append(healthy, object{"type": kind, "status": "False"})
	}
	node["status"] = object{"conditions": healthy, "nodeInfo": object{"kubeletVersion": text(machineSpec(owner), "version")}}
	if _, isControlPlane := label(owner, controlPlaneLabel); isControlPlane {
		const role = "node-role.kubernetes.io/control-plane"
		set(node, "metadata.labels", object{role: ""})
		set(node, "spec.taints", []object{{"key": role, "effect": "NoSchedule"}})
		for _, component := range staticPods {
			pod := newObject("v1", "Pod", "kube-system", component+"-"+host)
			set(pod, "metadata.annotations", object{"kubernetes.io/config.mirror": "lab"})
			set(pod, "metadata.labels", object{"tier": "control-plane", "component": component})
			pod["spec"] = object{"nodeName": host, "containers": []object{{"name": component, "image": component}}}
			w.create(pod)
			w.do("PATCH", pathOf(pod)+"/status", object{"status": object{"phase": "Running", "conditions": ready}})
		}
		// Or the control plane would ask the Pod for its certificate, again and again.
		config := newObject(apiVersionOf("KubeadmConfig"), "KubeadmConfig", namespace, text(owner, "spec.bootstrap.configRef.name"))
		expiry := object{"machine.cluster.x-k8s.io/certificates-expiry": "2099-01-01T00:00:00Z"}
		w.management.call("PATCH", pathOf(config), object{"metadata": object{"annotations": expiry}})
	}
	w.create(node)
	return "lab://" + host
}

func (w *pretence) destroy(providerID string) {
	host := strings.TrimPrefix(providerID, "lab://")
	for _, component := range staticPods {
		w.stopPod(component, host)
	}
	w.call("DELETE", "/api/v1/nodes/"+host, nil)
}

func (w *pretence) stopPod(component, host string) {
	w.call("DELETE", fmt.Sprintf("/api/v1/namespaces/kube-system/pods/%s-%s?gracePeriodSeconds=0", component, host), nil)
}
