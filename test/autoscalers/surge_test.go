package autoscalers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// A step is a point at which a move whose replacement comes first can be held.
type step struct {
	name               string
	hold, reach, letGo func(*scene)
}

var steps = []step{
	{
		name:  "released",
		hold:  func(s *scene) { s.setClosed("silently") },
		reach: func(s *scene) { s.awaitReleased() },
		letGo: func(s *scene) { s.setClosed("null") },
	},
	{
		name:  "starting",
		hold:  func(s *scene) { s.Kubelets.PauseIn(s.name, true) },
		reach: (*scene).awaitReplacement,
		letGo: func(s *scene) { s.Kubelets.PauseIn(s.name, false) },
	},
	{
		name: "refused",
		hold: func(s *scene) { s.Kubelets.PauseIn(s.name, true) },
		reach: func(s *scene) {
			s.awaitReplacement()
			s.Create(Pod("sick", Label("team", "shop"), func(p *v1.PodTemplateSpec) { p.Spec.SchedulerName = "nobody" }))
			s.setBudget(fmt.Sprint("minAvailable: ", s.replicas+1))
			s.Kubelets.PauseIn(s.name, false)
			s.awaitWords("CannotMove", "disruption budget")
		},
		letGo: func(s *scene) { s.setBudget("minAvailable: 1") },
	},
}

// interrupt holds a move at each step, of two replicas and of a lone one that its budget would pin. It then calls
// during, and lets them all go on.
func (b *bed) interrupt(t *testing.T, name string, during func([]*scene)) (scenes []*scene) {
	var heldAt []step
	for _, step := range steps {
		for replicas := 1; replicas <= 2; replicas++ {
			s := b.newScene(t, fmt.Sprint(name, "-", step.name, "-", replicas), replicas)
			s.setBudget("minAvailable: 1")
			step.hold(s)
			s.begin()
			scenes, heldAt = append(scenes, s), append(heldAt, step)
		}
	}
	for i, s := range scenes {
		heldAt[i].reach(s)
	}
	during(scenes)
	b.awaitPasses()
	for i, s := range scenes {
		heldAt[i].letGo(s)
	}
	return scenes
}

// answers stands between the scheduler and the API server, and gives some answers itself.
type answers struct{ byRequest sync.Map }

// set answers the requests of a namespace whose URL ends in this, query and all. nil passes them on again.
func (a *answers) set(s *scene, ending string, answer *apierrors.StatusError) {
	a.byRequest.Store(s.name+" "+ending, answer)
}

func (a *answers) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	_, within, _ := strings.Cut(r.URL.Path, "/namespaces/")
	namespace, _, _ := strings.Cut(within, "/")
	ending := path.Base(r.URL.Path)
	if stage := r.URL.Query().Get("dryRun"); stage != "" {
		ending += "?dryRun=" + stage
	}
	found, _ := a.byRequest.Load(namespace + " " + ending)
	answer, _ := found.(*apierrors.StatusError)
	if answer == nil {
		apiServer.ServeHTTP(w, r)
		return
	}
	status := answer.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // the client may have gone
}

func TestTheReplacementComesFirst(t *testing.T) {
	b, server := bedOn(t, New(t, Options{}), node("elsewhere")), &answers{}
	b.StartEndpointsAndQuotas()
	b.Apply(closingPolicy)
	b.Apply(movesRole)
	options := SchedulerOptions{
		Args: "{moves: {maxAtOnce: 100}, scaleUp: {autoscaler: None}}", Kubeconfig: b.Intercept(b.KubeconfigFor(home, home), server.intercept),
		LeaderElect: true, Flags: []string{"--leader-elect-resource-namespace=" + home},
	}
	b.scheduler = b.StartScheduler(options)

	tests := b.interruptions()
	for name, test := range obstacles(server) {
		tests[name] = func(t *testing.T) {
			test(func(replicas int, edits ...func(*appsv1.Deployment)) *scene {
				return b.newScene(t, strings.ReplaceAll(name, " ", "-"), replicas, edits...)
			})
		}
	}
	sideBySide(t, tests)

	// These bear on every move, so they take turns.
	t.Run("lost leader", func(t *testing.T) {
		for _, s := range b.interrupt(t, "leader", func(scenes []*scene) {
			holder := func() string {
				lease, err := b.Client.CoordinationV1().Leases(home).Get(t.Context(), home, metav1.GetOptions{})
				scenes[0].Must(err)
				return *lease.Spec.HolderIdentity
			}
			lost := holder()
			b.scheduler.Kill()
			b.scheduler = b.LaunchScheduler(options)
			scenes[0].Eventually("a new leader", func() bool { return holder() != lost })
		}) {
			s.expectMoved(s.replicas)
		}
	})
	cleanUp := func(t *testing.T) {
		program := RepoPath(cmp.Or(os.Getenv(EnvScheduler), "bin/plimsoll-scheduler"))
		if output, err := exec.Command(program, "clean-up", "--kubeconfig="+b.Kubeconfig).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	// Where both pods are ready, the ReplicaSet chooses which of them stays.
	expectUndone := func(s *scene) {
		if !strings.Contains(s.name, "refused") {
			s.expectUnmoved()
		}
		s.awaitEnd(s.replicas, anyPod)
		s.expectFewest(s.replicas)
	}
	t.Run("clean-up beside a leader", func(t *testing.T) {
		for _, s := range b.interrupt(t, "upgrade", func([]*scene) { cleanUp(t) }) {
			expectUndone(s)
			s.expectNoRoomKept()
		}
	})
	t.Run("clean-up", func(t *testing.T) {
		for _, s := range b.interrupt(t, "uninstall", func([]*scene) { b.scheduler.Kill(); cleanUp(t) }) {
			expectUndone(s)
		}
	})
}

func (b *bed) interruptions() map[string]func(*testing.T) {
	return map[string]func(*testing.T){
		"uninterrupted": func(t *testing.T) {
			for _, s := range b.interrupt(t, "plain", func([]*scene) {}) {
				s.expectMoved(s.replicas)
				s.awaitWords("Rebalanced", "Its replacement is available")
				s.expectNoRoomKept()
			}
		},
		"rollout": func(t *testing.T) {
			isNew := map[*scene]func(*v1.Pod) bool{}
			for _, s := range b.interrupt(t, "rollout", func(scenes []*scene) {
				for _, s := range scenes {
					isNew[s] = s.StartRollout("web")
				}
			}) {
				s.awaitEnd(s.replicas, isNew[s])
				s.expectFewest(s.replicas)
				s.expectNoRoomKept()
			}
		},
		"scale-down": func(t *testing.T) {
			for _, s := range b.interrupt(t, "smaller", func(scenes []*scene) {
				for _, s := range scenes {
					s.Patch("deployment", "web", fmt.Sprintf("spec: {replicas: %d}", s.replicas-1))
				}
			}) {
				s.awaitEnd(s.replicas-1, anyPod)
				s.expectFewest(s.replicas - 1)
				s.expectNoRoomKept()
			}
		},
		"deletion": func(t *testing.T) {
			for _, s := range b.interrupt(t, "deleted", func(scenes []*scene) {
				for _, s := range scenes {
					s.Delete("deployment", "web")
				}
				for _, s := range scenes {
					s.awaitEnd(0, anyPod)
				}
			}) {
				s.expectNoRoomKept()
			}
		},
	}
}

type sceneMaker func(replicas int, edits ...func(*appsv1.Deployment)) *scene

// obstacles are what makes a pod stop first, or wait, or stay.
func obstacles(server *answers) map[string]func(sceneMaker) {
	neverReplaced := func(s *scene) {
		s.t.Helper()
		s.awaitPasses()
		if s.expectUnmoved(); len(s.Events("Replacing")) > 0 {
			s.t.Error("a replacement was started")
		}
	}
	return map[string]func(sceneMaker){
		"a full quota": func(newScene sceneMaker) {
			s := newScene(2)
			s.setQuota("pods: 2, requests.cpu: 200m")
			s.begin()
			s.awaitWords("RebalanceFailed", "cannot come first", "exceeded quota")
			s.expectStoppedFirst()
		},
		// In the next three, a pod that stopped first would never be replaced.
		"a quota below its use": func(newScene sceneMaker) {
			s := newScene(2)
			s.setQuota("pods: 1")
			s.begin()
			s.awaitWords("RebalanceFailed", "pauses", "exceeded quota")
			s.awaitPasses()
			s.expectUnmoved()
		},
		"a full quota and shrunk pods": func(newScene sceneMaker) {
			s := newScene(2)
			for _, pod := range s.before {
				const smaller = `{"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "50m"}}}]}}`
				_, err := s.Client.CoreV1().Pods(s.name).Patch(s.Context(), pod.Name, types.StrategicMergePatchType, []byte(smaller), metav1.PatchOptions{}, "resize")
				s.Must(err)
			}
			s.setQuota("requests.cpu: 100m")
			s.begin()
			s.awaitWords("RebalanceFailed", "pauses", "exceeded quota")
			s.awaitPasses()
			s.expectUnmoved()
		},
		"a policy against new pods": func(newScene sceneMaker) {
			s := newScene(2)
			s.setClosed("openly")
			s.begin()
			s.awaitWords("RebalanceFailed", "pauses", "closed for new pods")
			s.awaitPasses()
			s.expectUnmoved()
		},
		"a change to recreate": func(newScene sceneMaker) {
			s := newScene(2)
			s.Patch("deployment", "web", "spec: {strategy: {type: Recreate, rollingUpdate: null}}")
			s.begin()
			if s.expectStoppedFirst(); len(s.Events("Replacing")) > 0 {
				s.t.Error("a replacement was started beside the old pod")
			}
		},
		"a daemonset with the same selector": func(newScene sceneMaker) {
			s := newScene(2)
			s.Create(DaemonSet(Template("web", OnlyOn("scene", "none"))))
			s.begin()
			s.awaitWords("RebalanceFailed", "cannot come first", "DaemonSet web")
			s.expectStoppedFirst()
		},
		"an older replicaset with the same selector": func(newScene sceneMaker) {
			s := newScene(2)
			like := Deployment(0, Template("web"))
			s.Create(&appsv1.ReplicaSet{
				ObjectMeta: metav1.ObjectMeta{Name: "older"},
				Spec:       appsv1.ReplicaSetSpec{Replicas: like.Spec.Replicas, Selector: like.Spec.Selector, Template: like.Spec.Template},
			})
			s.begin()
			s.awaitWords("RebalanceFailed", "cannot come first", "ReplicaSet older")
			s.expectStoppedFirst()
		},
		"no right to read deployments": func(newScene sceneMaker) {
			s := newScene(2)
			s.Delete("rolebinding", "plimsoll:moves")
			s.Apply(evictionOnly)
			s.begin()
			s.awaitWords("RebalanceFailed", "cannot come first", `cannot get resource "deployments"`)
			s.expectStoppedFirst()
		},
		"a deployment that cannot be read just now": func(newScene sceneMaker) {
			s := newScene(2)
			server.set(s, "web", apierrors.NewServiceUnavailable("etcd is away"))
			s.begin()
			s.awaitWords("RebalanceFailed", "pauses", "etcd is away")
			neverReplaced(s)
		},
		"a budget that allows nothing": func(newScene sceneMaker) {
			s := newScene(2)
			s.awaitWords("CannotMove", "no other node") // which must not hide the next cause
			s.setBudget("maxUnavailable: 0")
			s.begin()
			s.awaitWords("CannotMove", "disruption budget")
			neverReplaced(s)
		},
		"a budget that comes late": func(newScene sceneMaker) {
			s := newScene(2)
			s.Kubelets.PauseIn(s.name, true)
			s.begin()
			s.awaitReplacement()
			s.setBudget("maxUnavailable: 0")
			s.awaitWords("RebalanceFailed", "undone", "disruption budget")
			s.expectUnmoved()
		},
		"a protection that comes late": func(newScene sceneMaker) {
			s := newScene(2)
			server.set(s, "eviction", apierrors.NewTooManyRequests("not yet", 0))
			s.begin()
			old := s.awaitReleased()
			s.awaitWords("CannotMove", "not yet")
			s.Patch("pod", old.Name, "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}")
			s.awaitWords("RebalanceFailed", "undone", "annotation")
			s.expectUnmoved()
		},
		"min ready seconds": func(newScene sceneMaker) {
			s := newScene(1, func(d *appsv1.Deployment) {
				d.Spec.MinReadySeconds = 300
				Age(time.Hour)(&d.Spec.Template)
			})
			// Only the first pod starts with an hour behind it.
			s.Patch("deployment", "web", "spec: {paused: true}")
			s.Patch("replicaset", s.replicaSet().Name, "spec: {template: {metadata: {annotations: {kubelet.test/age: null}}}}")
			s.begin()
			s.await("both pods to be ready", func() bool { ready, _ := s.endpoints.Ready(); return ready == 2 })
			if s.awaitPasses(); len(s.Pods("web")) != 2 {
				s.t.Fatalf("the old pod went before the new one was available\n%s", s.Describe())
			}
			for _, pod := range s.Pods("web") {
				if !isReleased(pod) {
					s.Backdate(pod, 5*time.Minute)
				}
			}
			s.expectMoved(1)
		},
		"a busy server": func(newScene sceneMaker) {
			s := newScene(2)
			server.set(s, "eviction?dryRun=All", apierrors.NewTooManyRequests("come back later", 0))
			s.begin()
			s.awaitWords("CannotMove", "come back later")
			if neverReplaced(s); strings.Contains(s.Events("CannotMove")[0].Message, "budget") {
				s.t.Errorf("a budget is blamed: %s", s.Events("CannotMove")[0].Message)
			}
		},
		// The dry run passes only if its URL shows it to be one, which is all that a webhook is told.
		"a webhook against evictions": func(newScene sceneMaker) {
			s := newScene(2)
			server.set(s, "eviction", apierrors.NewForbidden(v1.Resource("pods"), "web", errors.New("ask the night shift")))
			s.begin()
			s.awaitWords("Replacing")
			s.awaitWords("RebalanceFailed", "pauses", "Cannot evict this pod", "ask the night shift")
			s.expectUnmoved()
		},
	}
}

const evictionOnly = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: evict}, rules: [{apiGroups: [""], resources: [pods/eviction], verbs: [create]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: evict},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evict}, subjects: [{kind: ServiceAccount, name: plimsoll, namespace: plimsoll}]}`
