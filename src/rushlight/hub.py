"""Nothing is downloaded. Model definitions often import these names without using them. See Note [Truthful answers]."""

from rushlight._unavailable import NO_DOWNLOADS, refusals

__getattr__ = refusals(
    __name__, NO_DOWNLOADS, "download_url_to_file get_dir help list load load_state_dict_from_url set_dir"
)
