from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("kb", "0003_quick_compression")]

    operations = [migrations.RenameModel(old_name="Store", new_name="SeqCounter")]
