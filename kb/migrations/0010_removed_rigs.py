from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('kb', '0009_rig_fetches_corrections'),
    ]

    operations = [
        migrations.AddField(
            model_name='rig',
            name='removed_at',
            field=models.DateTimeField(blank=True, help_text='What it reported stays.', null=True),
        ),
    ]
