# Each is a folder of $MSDNN_DATA, as its owners distribute it or with lists of its own.
# The last two hold only adults, at a low resolution, and would outnumber the rest.
sources = dict(
    utkface=dict(type="UTKFace"),
    aaf=dict(type="AllAgeFaces"),
    wiki=dict(type="IMDBWIKI", most_training_images=9000),
    afad=dict(type="AFAD", protocol="folder", most_training_images=5000),
)
