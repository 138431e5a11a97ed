package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Extensions are those of the files that are read from a directory.
var Extensions = []string{"json", "yaml", "yml"}

// ReadAll reads what -f names: files, directories, and "-" for stdin.
func ReadAll(paths []string, recursive bool, stdin io.Reader) (objects []Object, notes []string, err error) {
	for _, path := range paths {
		files, err := expand(path, recursive)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range files {
			file, err := Read(name, stdin)
			if err != nil {
				return nil, nil, err
			}
			more, err := file.Objects(Written)
			if errors.Is(err, ErrNoObjects) && name != path {
				continue // such as a values.yaml beside the manifests
			}
			if err != nil {
				return nil, nil, err
			}
			objects, notes = append(objects, more...), append(notes, file.Notes...)
		}
	}
	return objects, notes, nil
}

func expand(root string, recursive bool) (files []string, err error) {
	if info, err := os.Stat(root); root == "-" || err != nil || !info.IsDir() {
		return []string{root}, nil // opening it will report the error
	}
	if _, err := os.Stat(filepath.Join(root, "Chart.yaml")); err == nil {
		return nil, fmt.Errorf("%s is a Helm chart: pipe `helm template` into -f -", root)
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && !recursive:
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(Extensions, strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))):
			files = append(files, filepath.Join(root, path))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no .yaml, .yml or .json file; -R looks in its subdirectories", root)
	}
	return files, err
}
