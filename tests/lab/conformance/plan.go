package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A cluster takes edit after edit, and is put back after each, for as long as that can be done.
const editsForCluster = 24

// verdict has a character for each machine, control planes first and by age: `x` if it is out of date, `.` if it is
// not, and `?` if its turn has not come. Or it is `refused`.
type verdict = string

type judgedEdit struct {
	Changes []change `json:"changes"`
	Verdict verdict  `json:"verdict"`
}

// trial is a line of the fixture.
type trial struct {
	Release string       `json:"release"`
	Site    string       `json:"site"`
	Origin  []change     `json:"origin"`
	Edits   []judgedEdit `json:"edits"`
}

func comparePlans() string {
	m := install(managementPort, map[string][]string{"controlplane": {"--etcd-dial-timeout-duration=20ms", "--etcd-call-timeout-duration=20ms"}})
	workload := pretend(m)
	defer provide(m, workload).stop()
	trials := make([]trial, (*count+editsForCluster-1)/editsForCluster)
	inParallel(len(trials), 8, func(number int) {
		s := site{hasClass: number%4 == 3, version: "v1beta1", hasExternalEtcd: number/4%2 == 0}
		if *release != "v1.10" && number%3 != 0 {
			s.version = "v1beta2"
		}
		trials[number] = try(workload, s, number)
	})

	var fixture strings.Builder
	var edits, underClass, refused, rolling int
	for _, one := range trials {
		fixture.WriteString(toJSON(one) + "\n")
		for _, edit := range one.Edits {
			edits++
			underClass += strings.Count(one.Site, "class")
			refused += strings.Count(edit.Verdict, "refused")
			rolling += min(1, strings.Count(edit.Verdict, "x"))
		}
	}
	write("verdicts-"+*release+".jsonl", fixture.String())
	return fmt.Sprintf("%d edits, %d of them under a class; %d refused, %d replace a machine, %d need the state; %d disagreements",
		edits, underClass, refused, rolling, suppositions.Load(), failures.Load())
}

func try(workload *pretence, s site, number int) trial {
	dice := random(number)
	result := trial{Release: *release, Site: s.fileName(), Origin: s.origin(dice)}
	old := changed(s.manifests(), result.Origin)
	var running *subject
	for index := range editsForCluster {
		for attempt := 0; running == nil; attempt++ {
			if attempt == 2 {
				panic("its machines did not come")
			}
			running = create(workload, s, old, fmt.Sprintf("plan-%d-%d-%d", number, index, attempt))
		}
		edit := judgedEdit{Changes: s.edit(dice, old, index)}
		next := changed(old, edit.Changes)
		state := running.dump()
		// A time that has just passed, and is after the machines' making.
		time.Sleep(time.Until(running.made.Add(1500 * time.Millisecond)))
		next = parse(strings.ReplaceAll(stream(next), "NOW", time.Now().UTC().Format(`"`+time.RFC3339+`"`)))

		var why string
		if refused := running.apply(old, next, "&dryRun=All"); refused != nil {
			edit.Verdict, why = "refused", refused.message
		} else if refused := running.apply(old, next, ""); refused != nil {
			edit.Verdict, why = "refused", refused.message
		} else {
			edit.Verdict, why = running.settle(old, next)
		}
		running.compare(edit, why, old, next, state)
		result.Edits = append(result.Edits, edit)
		if !running.restore(old, next, edit.Verdict) || index == editsForCluster-1 {
			running.do("DELETE", pathOf(running.one("Cluster", running.namespace, "lab")), nil)
			running = nil
		}
	}
	return result
}

// subject is a cluster whose machines are all there, and which nothing will replace.
type subject struct {
	*management
	site
	namespace string
	made      time.Time
	// Its objects' specs, when it was made.
	specs    string
	machines []string
}

func (c *subject) placed(manifests []object) []object {
	return parse(strings.ReplaceAll(stream(manifests), "namespace: lab\n", "namespace: "+c.namespace+"\n"))
}

// create gives nil if a machine never comes, as when a busy MachineSet loses its KubeadmConfig.
func create(workload *pretence, s site, manifests []object, namespace string) *subject {
	c := &subject{management: workload.management, site: s, namespace: namespace}
	workload.hostNew(namespace, "lab", s.hasExternalEtcd)
	c.supplyKeys(namespace, "lab")
	if refused := c.apply(nil, manifests, ""); refused != nil {
		panic(refused)
	}
	wanted := map[bool]int{false: 2, true: 3}[s.hasExternalEtcd]
	var machines []object
	for deadline := time.Now().Add(3 * time.Minute); len(machines) != wanted; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			return nil
		}
		machines = slices.DeleteFunc(c.all("Machine", namespace), func(o object) bool { return at(o, "status.nodeRef") == nil })
	}
	c.made = time.Now()
	// A control plane with a sick Pod, and a paused deployment, judge their machines and do nothing about it.
	for _, machine := range byRoleAndAge(machines) {
		workload.stopPod("kube-scheduler", text(machine, "status.nodeRef.name"))
		c.machines = append(c.machines, name(machine))
	}
	c.patch(c.all("MachineDeployment", namespace)[0], object{"spec": object{"paused": true}})
	await(3*time.Minute, func() string {
		// A healthy control plane does not watch its Pods.
		c.nudge("KubeadmControlPlane")
		first := c.one("Machine", namespace, c.machines[0])
		return unless(text(condition(first, "SchedulerPodHealthy"), "reason") == "DoesNotExist", "the Pod to be missed")
	})
	if found, why := c.settle(manifests, manifests); strings.Contains(found, "x") {
		panic("new machines are out of date: " + why)
	}
	c.specs = c.currentSpecs()
	return c
}

// nudge has the cluster's object of that kind reconciled.
func (c *subject) nudge(kind string) {
	annotations := object{"lab/nudged": time.Now().Format(time.RFC3339Nano)}
	c.patch(c.all(kind, c.namespace)[0], object{"metadata": object{"annotations": annotations}})
}

func byRoleAndAge(machines []object) []object {
	key := func(o object) string {
		_, isControlPlane := label(o, controlPlaneLabel)
		return fmt.Sprint(!isControlPlane, text(o, "metadata.creationTimestamp"), text(o, "status.nodeRef.name") == "")
	}
	slices.SortStableFunc(machines, func(a, b object) int { return strings.Compare(key(a), key(b)) })
	return machines
}

// apply does what `kubectl apply` does, object by object. It gives the first refusal.
func (c *subject) apply(old, next []object, options string) *refusal {
	old = c.placed(old)
	for _, one := range c.placed(next) {
		var refused *refusal
		if before := find(old, text(one, "kind"), name(one)); before == nil {
			_, refused = c.call("POST", collectionOf(one)+strictly+options, one)
		} else if !reflect.DeepEqual(before, one) {
			_, refused = c.call("PATCH", pathOf(one)+strictly+options, mergePatch(before, one))
		}
		switch {
		case refused != nil && refused.isVerdict():
			return refused
		case refused != nil && refused.status != 409:
			panic(refused)
		case one["kind"] == "ClusterClass" && options == "":
			// Until then, a Cluster's variables are not judged.
			await(3*time.Minute, func() string {
				class := c.one("ClusterClass", c.namespace, name(one))
				return unless(at(class, "status.observedGeneration") == at(class, "metadata.generation"), "the class")
			})
		}
	}
	return nil
}

func (c *subject) owners() []object {
	return slices.Concat(c.all("KubeadmControlPlane", c.namespace), c.all("MachineDeployment", c.namespace))
}

func (c *subject) currentSpecs() string {
	var specs []any
	for _, one := range slices.Concat(c.owners(), c.all("Cluster", c.namespace)) {
		specs = append(specs, one["spec"])
	}
	return toJSON(specs)
}

// settle waits until the controllers have seen every spec, and nothing has changed for a while since.
func (c *subject) settle(old, next []object) (found verdict, why string) {
	var last string
	var since time.Time
	if c.hasClass {
		// Nothing watches a class's templates, so an edit of one waits for the Cluster's next pass.
		c.nudge("Cluster")
	}
	await(2*time.Minute, func() string {
		found, why = "", ""
		signature, machines := "", c.all("Machine", c.namespace)
		for _, owner := range c.owners() {
			if !hasObserved(owner, "MachinesUpToDate") {
				return "the status of " + pathOf(owner)
			}
			signature += fmt.Sprint(at(owner, "metadata.generation"), " ")
		}
		if cluster := c.one("Cluster", c.namespace, "lab"); c.hasClass && text(condition(cluster, "TopologyReconciled"), "reason") == "ReconcileFailed" {
			found, why = "refused", text(condition(cluster, "TopologyReconciled"), "message")
			if strings.Contains(why, "observedGeneration") || strings.Contains(why, "has been modified") {
				return "the topology to try again"
			}
		} else if c.hasClass && !hasObserved(cluster, "TopologyReconciled") {
			return "the topology"
		} else {
			for _, machine := range c.machines {
				state := condition(find(machines, "Machine", machine), "UpToDate")
				if state == nil {
					return "a verdict on " + machine
				}
				found += map[any]string{"True": ".", "False": "x"}[state["status"]]
				why += text(state, "message") + " "
			}
		}
		if signature += found; signature != last {
			last, since = signature, time.Now()
		}
		// Nothing shows whether the topology has seen an edit of its class.
		quiet := map[bool]time.Duration{false: 2 * time.Second, true: 10 * time.Second}[c.hasClass]
		return unless(time.Since(since) > quiet, "quiet")
	})
	version := func(manifests []object) string { return text(ofKind(manifests, "Cluster")[0], "spec.topology.version") }
	if found != "refused" && strings.TrimPrefix(version(old), "v") != strings.TrimPrefix(version(next), "v") {
		// A topology's workers wait for the control plane, which never gets there.
		found = found[:len(found)-1] + "?"
	}
	return found, why
}

// restore tells whether the cluster is as it was made.
func (c *subject) restore(old, next []object, found verdict) bool {
	if found == "refused" && c.currentSpecs() == c.specs && !c.hasClass {
		for _, one := range c.placed(old) {
			if one["kind"] == "KubeadmConfigTemplate" {
				c.call("PATCH", pathOf(one), mergePatch(c.placed(ofKind(next, "KubeadmConfigTemplate"))[0], one))
			}
		}
		return true
	}
	if c.hasClass && strings.ContainsAny(found, "x?") || c.apply(next, old, "") != nil {
		return false
	}
	if c.hasClass {
		c.settle(old, old)
	}
	return c.currentSpecs() == c.specs
}

func (c *subject) dump() []object {
	var all []object
	for _, kind := range []string{"Cluster", "KubeadmControlPlane", "MachineDeployment", "MachineSet", "Machine", "KubeadmConfig", "LabMachine"} {
		all = append(all, c.all(kind, c.namespace)...)
	}
	// The sickness is only the harness's brake.
	for _, one := range all {
		if one["kind"] == "Machine" || one["kind"] == "KubeadmControlPlane" {
			set(one, "status.conditions", nil)
			set(one, "status.v1beta2", nil)
			set(one, "status.deprecated", nil)
		}
	}
	return all
}

var (
	printing     sync.Mutex
	suppositions atomic.Int32
)

// compare asks for the plan, from the manifests alone and with the state.
func (c *subject) compare(edit judgedEdit, why string, old, next, state []object) {
	arguments := []string{
		"plan", write(c.namespace+"/new.yaml", stream(c.placed(next))), "--from", write(c.namespace+"/old.yaml", stream(c.placed(old))),
		// The harness holds every rollout back, and so cannot see one stall.
		"--cluster-api", *release, "--output", "json", "--allow", "rollout-stalls",
	}
	for _, more := range [][]string{nil, {"--state", write(c.namespace+"/state.yaml", stream(state))}} {
		printed, complaint, status := capiler(append(arguments, more...)...)
		var plan object
		if json.Unmarshal([]byte(printed), &plan) != nil {
			panic(complaint)
		}
		planned, reasons := c.planned(plan), ""
		for _, one := range objects(plan, "machines") {
			reasons += toJSON(one["reasons"])
		}
		for _, one := range objects(plan, "diagnostics") {
			if one["severity"] == "error" && status == 1 {
				planned, reasons = "refused", text(one, "code")+": "+text(one, "message")
			}
		}
		wanted := edit.Verdict
		if more == nil && strings.Contains(toJSON(plan["clusters"]), "still is the one that ran") && wanted[0] == '.' && planned[0] == 'x' {
			// Only the state says whether the first control plane ever was replaced, and the plan says that it supposes so.
			planned = "." + planned[1:]
			suppositions.Add(1)
		}
		if planned != wanted && (!strings.HasSuffix(wanted, "?") || planned != strings.Replace(wanted, "?", "x", 1)) {
			printing.Lock()
			defer printing.Unlock()
			kept := fmt.Sprint("disagreements/", failures.Load(), "/")
			for file, content := range map[string][]object{"old.yaml": c.placed(old), "new.yaml": c.placed(next), "state.yaml": state} {
				write(kept+file, stream(content))
			}
			disagree("%s %s, with state %v: %s\n  Cluster API: %s %.400s\n  the plan: %s %.400s",
				kept, c.fileName(), more != nil, toJSON(edit.Changes), wanted, strings.ReplaceAll(why, "\n", " "), planned, reasons)
			return
		}
	}
}

func (c *subject) planned(plan object) (found verdict) {
	machines := slices.DeleteFunc(objects(plan, "machines"), func(o object) bool { return o["action"] == "create" })
	for index, machine := range c.machines {
		// With the state, machines go by their names.
		if named := slices.IndexFunc(machines, func(o object) bool { return o["name"] == machine }); named >= 0 {
			index = named
		}
		if index < len(machines) {
			found += map[bool]string{true: "x", false: "."}[machines[index]["action"] == "replace"]
		}
	}
	return found
}
