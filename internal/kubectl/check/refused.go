package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// refusals are the objects that could not be read, and the names that an API server would not take.
func (c *Checker) refusals() []Finding {
	found := []Finding{}
	refuse := func(id workload.ID, err error) {
		found = append(found, Finding{id, Error, RefusedByServer, screen.Clip(strings.TrimSuffix(err.Error(), "."), 500) + ".", "Correct it, or the API server will refuse it."})
	}
	for _, r := range c.Refused {
		refuse(workload.ID{Kind: strings.ToLower(r.Kind), Namespace: r.Namespace, Name: r.Name}, r.Err)
	}
	makesPods := sets.New[metav1.Object]()
	for _, plan := range c.Plans {
		makesPods.Insert(plan.Wrappers...)
	}
	for _, object := range c.Objects {
		// Other groups have rules of their own: a role's name may hold a colon.
		if kind := object.GetObjectKind().GroupVersionKind(); kind.Group == v1.GroupName && kind.Kind != "Event" || makesPods.Has(object) {
			id := workload.ID{Kind: strings.ToLower(kind.Kind), Name: cmp.Or(object.GetName(), object.GetGenerateName())}
			if !slices.Contains([]string{"Namespace", "Node", "PersistentVolume"}, kind.Kind) {
				id.Namespace = cmp.Or(object.GetNamespace(), c.Namespace)
			}
			if problems := checkMetadata(object); len(problems) > 0 {
				refuse(id, problems[0])
			}
		}
	}
	for _, plan := range c.Plans {
		if problems := checkTemplate(plan); len(problems) > 0 {
			refuse(plan.ID, problems[0])
		}
	}
	return found
}

func invalid(path *field.Path, value string, reasons []string) (problems field.ErrorList) {
	for _, reason := range reasons {
		reason, _, _ = strings.Cut(reason, " (e.g.") // a regular expression follows
		problems = append(problems, field.Invalid(path, screen.Clip(value, 80), reason))
	}
	return problems
}

func checkMetadata(object manifest.Object) (problems field.ErrorList) {
	path, name, rule := field.NewPath("metadata"), object.GetName(), apivalidation.NameIsDNSSubdomain
	longest := validation.DNS1123SubdomainMaxLength
	switch o := object.(type) {
	case *v1.Namespace, *v1.Service:
		rule = apivalidation.NameIsDNSLabel
	case *batchv1.CronJob:
		longest = 52 // it adds the time to the names of its Jobs
	case *batchv1.Job:
		if !ptr.Deref(o.Spec.ManualSelector, false) {
			longest = validation.LabelValueMaxLength // its pods get the name as a label
		}
	}
	if name != "" {
		reasons := rule(name, false)
		if len(name) > longest {
			reasons = append(reasons, fmt.Sprintf("must be no more than %d characters", longest))
		}
		problems = invalid(path.Child("name"), name, reasons)
	} else if prefix := object.GetGenerateName(); prefix != "" {
		problems = invalid(path.Child("generateName"), prefix, rule(prefix, true))
	}
	if namespace := object.GetNamespace(); namespace != "" {
		problems = append(problems, invalid(path.Child("namespace"), namespace, validation.IsDNS1123Label(namespace))...)
	}
	return append(problems, checkLabelsAndAnnotations(path, object)...)
}

// checkLabelsAndAnnotations sorts, so that the same problem comes first on every run.
func checkLabelsAndAnnotations(path *field.Path, object metav1.Object) field.ErrorList {
	problems := append(metavalidation.ValidateLabels(object.GetLabels(), path.Child("labels")), apivalidation.ValidateAnnotations(object.GetAnnotations(), path.Child("annotations"))...)
	for _, problem := range problems {
		problem.Detail, _, _ = strings.Cut(problem.Detail, " (e.g.")
	}
	slices.SortFunc(problems, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
	return problems
}

// checkTemplate leaves alone what an operator may yet fill in.
func checkTemplate(plan *workload.Plan) (problems field.ErrorList) {
	if plan.Partial {
		return nil
	}
	template := plan.Template()
	if plan.Kind != workload.Pod {
		problems = checkLabelsAndAnnotations(field.NewPath("template", "metadata"), template)
	}
	for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		problems = append(problems, invalid(field.NewPath("containers", "name"), container.Name, validation.IsDNS1123Label(container.Name))...)
	}
	for _, volume := range template.Spec.Volumes {
		problems = append(problems, invalid(field.NewPath("volumes", "name"), volume.Name, validation.IsDNS1123Label(volume.Name))...)
	}
	return problems
}
