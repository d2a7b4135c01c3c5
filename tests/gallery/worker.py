"""A process that uses a gallery without pause, and prints each change once it is acknowledged.

Arguments: the gallery, a model file, the first person's number, how many people, and optionally the
size at which files stop growing.
"""

import sys

from invented_faces import invented_face

from facet3d.errors import GalleryError
from facet3d.gallery import Gallery


def churn(gallery, people):
    for person in people:
        gallery.enroll(
            f"p{person}", *(invented_face(person, session) for session in range(3)), notes="agreed"
        )
        print("enrolled", person, flush=True)
        assert gallery.identify(invented_face(person, 3)).name == f"p{person}"
        if person % 3 == 2:
            print("removing", person - 1, flush=True)
            gallery.remove(f"p{person - 1}")
            print("removed", person - 1, flush=True)
            candidates = gallery.identify(invented_face(person - 1, 3)).candidates
            assert f"p{person - 1}" not in [each.name for each in candidates]


if __name__ == "__main__":
    path, model, first, count, *limit = sys.argv[1:]
    if limit:
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit[0]),) * 2)
    with Gallery(path, model) as gallery:
        print("ready", 0, flush=True)
        try:
            churn(gallery, range(int(first), int(first) + int(count)))
        except GalleryError as error:
            sys.exit(f"{error} People: {len(gallery)}")
