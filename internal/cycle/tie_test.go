package cycle_test

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/test/fixture"
)

// scoreWithASay names a stock score that Plimsoll does not replace, and that tells two of the nodes apart.
func (b twins) scoreWithASay(pod *v1.Pod, class []string) string {
	replaced := []string{names.NodeResourcesFit, names.NodeResourcesBalancedAllocation, names.PodTopologySpread, names.InterPodAffinity}
	chosen := map[string]bool{}
	for _, name := range class {
		chosen[name] = true
	}
	all, _ := scoreSome(b.t, b.stock, pod, chosen)
	for _, node := range all {
		for _, score := range node.Scores {
			if !slices.Contains(replaced, score.Name) && score.Score != pointsOf(all[0], score.Name) {
				return score.Name
			}
		}
	}
	return ""
}

func TestTheVoteIsSkippedOnlyWhereNoOtherScoreHasASay(t *testing.T) {
	images := []struct {
		name        string
		size, oneIn int64
	}{{"everywhere:1", 900 * mi, 1}, {"common:1", 400 * mi, 2}, {"small:1", 40 * mi, 2}, {"rare:1", 400 * mi, 40}, {"middling:1", 90 * mi, 3}}
	outcomes := map[string]int{}
	for seed := range max(*seeds/4, 1) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := newWorld(seed, 120)
			for _, node := range w.nodes {
				for _, image := range images {
					if w.Int64N(image.oneIn) == 0 {
						node.Status.Images = append(node.Status.Images, v1.ContainerImage{Names: []string{image.name}, SizeBytes: image.size})
					}
				}
			}
			b := newTwins(t, w, "")
			for step := range 80 {
				pod := b.newPod()
				for range b.IntN(3) {
					pod.Spec.InitContainers = append(pod.Spec.InitContainers, v1.Container{Image: fixture.Pick(b.Dice, images...).name})
				}
				class, _ := b.bestClass(pod, map[string]int{})
				if len(class) < 2 {
					continue
				}
				say := b.scoreWithASay(pod, class)
				decision, err := b.ours.Decide(t.Context(), pod)
				if check(t, err); len(decision.Scores) == 0 && say != "" {
					t.Fatalf("pod %d went to %s with no vote, though %s has a say", step, decision.Node, say)
				}
				if outcomes[say]++; len(decision.Scores) == 0 {
					outcomes["skipped"]++
				}
			}
		})
	}
	if outcomes["skipped"] == 0 || outcomes[names.ImageLocality] == 0 {
		t.Errorf("the pods did not meet both cases: %v", outcomes)
	}
}
