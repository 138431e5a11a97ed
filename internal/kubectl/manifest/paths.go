package manifest

import (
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

// ReadAll reads what -f or --from names: files, directories, and "-" for stdin.
func ReadAll(paths []string, recursive bool, stdin io.Reader) (files []*File, err error) {
	for _, path := range paths {
		names, err := expand(path, recursive)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			file, err := Read(name, stdin)
			if err != nil {
				return nil, err
			}
			file.inFolder, files = name != path, append(files, file)
		}
	}
	return files, nil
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
		if err = fmt.Errorf("%s has no .yaml, .yml or .json file", root); !recursive {
			err = fmt.Errorf("%w; -R looks in its subdirectories", err)
		}
	}
	return files, err
}
